#include "formats/hdf5/part_file.hpp"

#include "core/error.hpp"

namespace rankfold {
namespace {

/// Rows pass through memory this many at a time, to gain or lose their padding.
constexpr Count piece_rows = 4096;

std::string path_of(const std::string& group, std::string_view table, std::string_view array) {
  return fmt::format("{}/{}/{}", group, table, array);
}

/// Reads the file's `rows` into `out`, from its row `at` on.
void read_range(const Hdf5Reader& file, const std::string& group, const TableSpec& table,
                Range rows, FactorTable& out, std::size_t at) {
  const std::string vectors = path_of(group, table.name, "vectors");
  const std::string extras = path_of(group, table.name, "extras");
  const std::size_t k = table.shape.k;
  if (file.shape(vectors).columns != k || file.shape(extras).columns != table.shape.extras) {
    refuse("{} is damaged: {} has the wrong shape", file.name().string(), vectors);
  }
  file.read(extras, rows, out.extras(at));
  std::vector<float> tight;
  for (Count index = 0; index * piece_rows < rows.size(); ++index) {
    const Range piece = rows.chunk(index, piece_rows);
    tight.resize(piece.size() * k);
    file.read(vectors, piece, tight.data());
    for (Count i = 0; i < piece.size(); ++i) std::copy_n(&tight[i * k], k, out.vector(at++));
  }
}

}  // namespace

Fallbacks mean_rows(const Communicator& comm, const Part& part, const PerSide<Dictionary>& ids) {
  Fallbacks means;
  for (const Side side : both_sides) {
    const Factors& factors = part[side];
    const auto [k, extras] = factors.shape();
    std::vector<ExactSum> sums(k + extras + 1);
    for (std::size_t i = 0; i < factors.size(); ++i) {
      const auto weight = static_cast<double>(ids[side].own_counts()[i]);
      const RowView row = factors.row(i);
      for (std::size_t f = 0; f < k; ++f) sums[f] += weight * row.vector[f];
      for (std::size_t e = 0; e < extras; ++e) sums[k + e] += weight * row.extras[e];
      sums.back() += weight;
    }
    const std::vector<double> totals = comm.sum(std::move(sums));
    const auto mean = [&](double total) { return static_cast<float>(total / totals.back()); };
    means[side] = FactorTable(factors.shape(), 1);
    std::transform(&totals[0], &totals[k], means[side].vector(0), mean);
    std::transform(&totals[k], &totals[k + extras], means[side].extras(0), mean);
  }
  return means;
}

void write_part(Hdf5Writer& file, const std::string& group, const Part& part,
                std::span<const TableSpec> tables) {
  for (std::size_t t = 0; t < tables.size(); ++t) {
    const Factors& factors = part.tables[t];
    const RowShape shape = factors.shape();
    const Count total = factors.partition().total();
    const Range own = factors.own();
    file.array(path_of(group, tables[t].name, "vectors"), {Element::f32, total, shape.k}, own,
               [&](Range rows, void* out) {
                 auto* next = static_cast<float*>(out);
                 for (Count i = rows.begin; i < rows.end; ++i) {
                   next = std::copy_n(factors.vector(i - own.begin), shape.k, next);
                 }
               });
    file.array(path_of(group, tables[t].name, "extras"), {Element::f32, total, shape.extras}, own,
               [&](Range rows, void* out) {
                 std::copy_n(factors.extras(rows.begin - own.begin), rows.size() * shape.extras,
                             static_cast<float*>(out));
               });
  }
  file.values<double>(group + "/shared", part.shared);
}

void write_fallbacks(Hdf5Writer& file, const std::string& group, const Fallbacks& fallbacks) {
  for (const Side side : both_sides) {
    const FactorTable& row = fallbacks[side];
    std::vector<float> joined(row.vector(0), row.vector(0) + row.shape().k);
    joined.insert(joined.end(), row.extras(0), row.extras(1));
    file.values<float>(path_of(group, name_of(side), "fallback"), joined);
  }
}

Part read_part(const Hdf5Reader& file, const Communicator& comm, const std::string& group,
               std::span<const TableSpec> tables, const PerSide<Dictionary>& ids) {
  Part part;
  comm.agree([&] {
    for (const TableSpec& table : tables) {
      Factors& factors = part.tables.emplace_back(table.shape, ids[table.side].rows(), comm.rank());
      read_range(file, group, table, factors.own(), factors, 0);
    }
    part.shared = file.values<double>(group + "/shared");
  });
  return part;
}

Fallbacks read_fallbacks(const Hdf5Reader& file, const std::string& group,
                         std::span<const TableSpec> tables) {
  Fallbacks fallbacks;
  for (const TableSpec& table : tables.first(2)) {
    const std::string array = path_of(group, table.name, "fallback");
    FactorTable& row = fallbacks[table.side] = FactorTable(table.shape, 1);
    file.read(array, {0, table.shape.k}, row.vector(0));
    file.read(array, {table.shape.k, table.shape.k + table.shape.extras}, row.extras(0));
  }
  return fallbacks;
}

FactorTable read_rows(const Hdf5Reader& file, const std::string& group, const TableSpec& table,
                      std::span<const RowNumber> rows) {
  FactorTable chosen(table.shape, rows.size());
  for (std::size_t i = 0; i < rows.size();) {
    // One read covers the wanted rows that lie close together.
    const std::size_t end = std::ranges::lower_bound(rows, rows[i] + piece_rows) - rows.begin();
    const Range span{rows[i], Count{rows[end - 1]} + 1};
    FactorTable covered(table.shape, span.size());
    read_range(file, group, table, span, covered, 0);
    for (; i < end; ++i) chosen.set_row(i, covered.row(rows[i] - span.begin));
  }
  return chosen;
}

}  // namespace rankfold
