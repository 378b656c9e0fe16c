#include "store/part_file.hpp"

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "exchange/moments.hpp"
#include "models/common/rows.hpp"
#include "store/version_2.hpp"

namespace rankfold {
namespace {

/// A thread takes so many floats at a time, for their rows to gain or lose their padding.
constexpr Count piece_floats = Count{1} << 16U;

std::string path_of(const std::string& group, std::string_view table, std::string_view array) {
  return fmt::format("{}/{}/{}", group, table, array);
}

/// Reads any ascending rows of an array. Row i goes to place(i).
template <class Rows, class Place>
void gather_rows(const Hdf5Reader& file, const TableArray& stored, const Rows& rows, Place place) {
  const std::string& array = stored.path;
  const std::size_t columns = stored.columns;
  if (file.shape(array).columns != columns)
    refuse("{} is damaged: {} has the wrong shape", file.name().string(), array);
  // One read covers the rows that lie close together.
  const Count widest_gap = divide_up(1024, columns);
  const Count longest = divide_up(piece_floats, columns);
  parallel_chunks(rows.size(), longest, [&](Range some, int) {
    Buffer<float> tight;
    for (std::size_t i = some.begin; i < some.end;) {
      const Count first = rows[i];
      std::size_t end = i + 1;
      while (end < some.end && rows[end] - rows[end - 1] <= widest_gap &&
             rows[end] - first < longest)
        ++end;
      const Range covered{first, Count{rows[end - 1]} + 1};
      tight.resize_for_overwrite(covered.size() * columns);
      file.read(array, stored.element, covered, tight.data());
      for (; i < end; ++i) std::copy_n(&tight[(rows[i] - first) * columns], columns, place(i));
    }
  });
}

template <class Rows>
void read_into(const Hdf5Reader& file, const std::string& group, const TableSpec& table,
               const Rows& rows, FactorTable& out) {
  for (const TableArray& array : arrays_of(group, table)) {
    gather_rows(file, array, rows,
                [&](std::size_t i) { return array.is_extras ? out.extras(i) : out.vector(i); });
  }
}

/// The numbers in a range, as a list.
struct Consecutive {
  Range range;

  [[nodiscard]] std::size_t size() const { return range.size(); }
  Count operator[](std::size_t i) const { return range.begin + i; }
};

}  // namespace

std::vector<TableArray> arrays_of(const std::string& group, const TableSpec& table) {
  std::vector<TableArray> arrays{
      {path_of(group, table.name, "vectors"), table.shape.k, false,
       table.names_items ? Element::u32 : Element::f32},
      {path_of(group, table.name, "extras"), table.shape.extras, true, Element::f32}};
  std::erase_if(arrays, [](const TableArray& array) { return array.columns == 0; });
  return arrays;
}

Fallbacks fallbacks_of(const Communicator& comm, const Method& method, const Part& part,
                       const PerSide<std::span<const Count>>& weights) {
  Fallbacks means;
  for (const Side side : both_sides) {
    const Factors& factors = part[side];
    const auto [k, extras] = factors.shape();
    Factors counts({.extras = 1}, factors.partition(), comm.rank());
    const std::vector<double> of_extras =
        comm.sum(sums_over(factors.size(), extras + 1, [&](Count i, std::span<ExactSum> sums) {
          const double weight = counts.weight(i) = static_cast<float>(weights[side][i]);
          for (std::size_t e = 0; e < extras; ++e) sums[e] += weight * factors.extras(i)[e];
          sums.back() += weight;
        }));
    const auto mean = [&](double total) { return static_cast<float>(total / of_extras.back()); };
    means[side] = FactorTable(factors.shape(), 1);
    std::ranges::transform(std::span(of_extras).first(extras), means[side].extras(0), mean);
    if (k > 0) {
      const std::vector<double> of_vectors =
          column_products_of(comm, {{{&factors, nullptr, &counts}}});
      std::ranges::transform(std::span(of_vectors).first(k), means[side].vector(0), mean);
    }
    method.make_stranger(side, part.numbers, means[side].extras(0));
  }
  return means;
}

void write_part(Hdf5Writer& file, const PartSpec& spec, const Part& part) {
  for (std::size_t t = 0; t < spec.tables.size(); ++t) {
    const Factors& factors = part.tables[t];
    for (const TableArray& array : arrays_of(spec.group, spec.tables[t])) {
      const auto fill = [&](Range rows, void* out) {
        parallel_chunks(rows.size(), divide_up(piece_floats, array.columns), [&](Range some, int) {
          for (Count i = some.begin; i < some.end; ++i) {
            std::copy_n(array.of(factors.row(rows.begin - factors.own().begin + i)), array.columns,
                        static_cast<float*>(out) + i * array.columns);
          }
        });
      };
      file.array(array.path, {array.element, factors.partition().total(), array.columns},
                 factors.own(), fill);
    }
  }
  write_numbers(file, spec, part.numbers);
}

void write_numbers(Hdf5Writer& file, const PartSpec& spec, const Numbers& numbers) {
  for (const Side side : both_sides) {
    std::string names;
    for (const ExtraColumn& column : table_of(spec.tables, side).columns)
      names += (names.empty() ? "" : ",") + column.name;
    file.record(path_of(spec.group, name_of(side), "columns"), names);
  }
  for (const Numbers::Array& array : numbers.arrays) {
    if (!array.values.empty())
      file.values<double>(path_of(spec.group, "numbers", array.name), array.values);
  }
}

Numbers read_numbers(const Hdf5Reader& file, const PartSpec& spec) {
  Numbers numbers = spec.method.layout.numbers;
  if (const std::string old = spec.group + "/shared"; file.has(old))
    name_positions(file.values<double>(old), table_of(spec.tables, Side::items).shape.k, numbers);
  for (Numbers::Array& array : numbers.arrays) {
    const std::string path = path_of(spec.group, "numbers", array.name);
    if (!file.has(path)) continue;
    if (!array.values.empty() && file.shape(path).rows != array.values.size())
      refuse("{} is damaged: {} has the wrong shape", file.name().string(), path);
    array.values = file.values<double>(path);
  }
  return numbers;
}

void write_fallbacks(Hdf5Writer& file, const std::string& group, const Fallbacks& fallbacks) {
  for (const Side side : both_sides) {
    const FactorTable& row = fallbacks[side];
    std::vector<float> joined(row.vector(0), row.vector(0) + row.shape().k);
    joined.insert(joined.end(), row.extras(0), row.extras(1));
    file.values<float>(path_of(group, name_of(side), "fallback"), joined);
  }
}

Factors read_table(const Hdf5Reader& file, const std::string& group, const TableSpec& table,
                   const Partition& rows, int rank) {
  Factors factors(table.shape, rows, rank);
  read_into(file, group, table, Consecutive{factors.own()}, factors);
  return factors;
}

Part read_part(const Hdf5Reader& file, const Communicator& comm, const PartSpec& spec,
               const Ratings& ratings) {
  Part part;
  comm.agree([&] {
    for (const TableSpec& table : spec.tables) {
      const Dictionary& ids =
          table.is_by_feature ? ratings.features[table.side]->names : ratings.ids[table.side];
      part.tables.push_back(read_table(file, spec.group, table, ids.rows(), comm.rank()));
    }
    part.numbers = read_numbers(file, spec);
  });
  return part;
}

Fallbacks read_fallbacks(const Hdf5Reader& file, const PartSpec& spec) {
  Fallbacks fallbacks;
  for (const TableSpec& table : std::span(spec.tables).first(both_sides.size())) {
    const std::string array = path_of(spec.group, table.name, "fallback");
    FactorTable& row = fallbacks[table.side] = FactorTable(table.shape, 1);
    file.read(array, {0, table.shape.k}, row.vector(0));
    file.read(array, {table.shape.k, table.shape.k + table.shape.extras}, row.extras(0));
  }
  return fallbacks;
}

FactorTable read_rows(const Hdf5Reader& file, const std::string& group, const TableSpec& table,
                      std::span<const RowNumber> rows) {
  FactorTable chosen(table.shape, rows.size());
  read_into(file, group, table, rows, chosen);
  return chosen;
}

}  // namespace rankfold
