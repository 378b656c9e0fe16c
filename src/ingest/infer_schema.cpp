#include <set>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "core/units.hpp"
#include "ingest/decode/feature_cells.hpp"
#include "ingest/feature_table.hpp"

namespace rankfold {
namespace {

using Kind = FeatureSchema::Kind;

/// The cells of the rows whose id has a hash below a limit, which is halved until they are few. So
/// the sample depends neither on the order of the rows nor on the ranks.
class RowSample {
 public:
  struct Cell {
    std::uint64_t lot;
    std::uint64_t column;  ///< The hash of its name.
    double number;
  };

  void add(const IdList& ids, std::span<const ingest::CellColumn> columns) {
    std::vector<std::uint64_t> keys;
    for (const ingest::CellColumn& column : columns) {
      keys.push_back(hash_bytes(column.name));
      add_name(column.name);
    }
    width_ = std::max<Count>(width_, columns.size());
    for (std::size_t row = 0; row < ids.size(); ++row) {
      const std::uint64_t lot = hash_bytes(ids[row], 2);
      if (lot > limit_ || ids[row].empty()) continue;
      lots_.push_back(lot);
      for (std::size_t i = 0; i < columns.size(); ++i) {
        const ingest::FeatureCell cell = columns[i].at(row);
        if (!cell.is_missing()) cells_.push_back({lot, keys[i], cell.number});
      }
    }
    // Going through the cells after every run would take longer than adding them.
    if (lots_.size() > 2 * most_rows(width_)) shrink(Communicator::alone());
  }

  /// Takes over what a thread has added to its own sample.
  void absorb(RowSample& part) {
    for (const std::string& name : part.names_) add_name(name);
    lots_.insert(lots_.end(), part.lots_.begin(), part.lots_.end());
    cells_.insert(cells_.end(), part.cells_.begin(), part.cells_.end());
    width_ = std::max(width_, part.width_);
    limit_ = std::min(limit_, part.limit_);
    part = {};
    part.limit_ = limit_;
  }

  /// Collective.
  void shrink(const Communicator& comm) {
    const Count most = most_rows(comm.max(width_));
    for (limit_ = comm.min(limit_);; limit_ /= 2) {
      std::erase_if(lots_, [&](std::uint64_t lot) { return lot > limit_; });
      if (limit_ == 0 || comm.sum(Count{lots_.size()}) <= most) break;
    }
    std::erase_if(cells_, [&](const Cell& cell) { return cell.lot > limit_; });
  }

  /// Each column's name, and its values with NaN for those that are no numbers.
  [[nodiscard]] std::vector<std::pair<std::string, std::vector<double>>> gather(
      const Communicator& comm) const {
    std::map<std::uint64_t, std::vector<double>> values;
    for (const Cell& cell : comm.all_gather<Cell>(cells_))
      values[cell.column].push_back(cell.number);
    std::vector<std::pair<std::string, std::vector<double>>> columns;
    std::set<std::string> seen{""};
    for (const std::string& names : all_texts(comm, fmt::to_string(fmt::join(names_, "\n")))) {
      for (const std::string& name : split(names, '\n')) {
        if (seen.insert(name).second)
          columns.emplace_back(name, std::move(values[hash_bytes(name)]));
      }
    }
    return columns;
  }

 private:
  static Count most_rows(Count width) {
    return std::clamp<Count>((Count{1} << 20U) / width, 1024, 8192);
  }

  void add_name(const std::string& name) {
    if (known_.insert(name).second) names_.push_back(name);
  }

  std::uint64_t limit_ = ~std::uint64_t{0};
  Count width_ = 1;
  std::set<std::string> known_;
  std::vector<std::string> names_;
  std::vector<std::uint64_t> lots_;
  std::vector<Cell> cells_;
};

struct Taken {
  FeatureSchema::Column column;
  bool recurs = false;  ///< Whole numbers that may be codes.
};

bool names_a_code(std::string_view name) {
  constexpr std::array endings{"_id", " id", "Id", "ID", "code", "Code", "zip", "Zip"};
  return std::ranges::any_of(endings, [&](const char* ending) { return name.ends_with(ending); });
}

Taken take_column(const std::string& name, std::vector<double> values) {
  const std::size_t filled = values.size();
  std::erase_if(values, [](double value) { return std::isnan(value); });
  // A few words among numbers, such as "unknown", are missing values.
  if (values.empty() || 10 * values.size() < 9 * filled) return {{name, Kind::category}};
  if (std::ranges::all_of(values, [](double value) { return value == 0 || value == 1; }))
    return {{name, Kind::flag}};
  const bool are_whole = std::ranges::all_of(values, [](double x) { return x == std::floor(x); });
  if (are_whole && names_a_code(name)) return {{name, Kind::category}};

  std::ranges::sort(values);
  const auto quantile = [&](double share) {
    return values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
  };
  const double centre = quantile(0.5) + 0.0;
  double scale =
      quantile(0.84) / 2 - quantile(0.16) / 2;  // The deviation, for a normal distribution.
  const std::size_t distinct = std::set(values.begin(), values.end()).size();
  const bool recurs = are_whole && distinct > 2 && 8 * distinct <= values.size();
  if (scale == 0) {
    // Most have one value, so the others set the scale.
    std::erase(values, centre);
    for (double& value : values) value = std::min(std::abs(value - centre), 1e300);
    std::ranges::sort(values);
    scale = values.empty() ? 1 : quantile(0.5);
  }
  return {{name, Kind::number, centre, scale}, recurs};
}

/// Where the run of columns that form one group with `first` ends.
std::size_t end_of_group(std::span<const Taken> taken, std::size_t first) {
  const auto stem = [](std::string_view name) {
    return name.substr(0, name.find_last_not_of("0123456789]") + 1);
  };
  const FeatureSchema::Column& head = taken[first].column;
  const auto is_alike = [&](const FeatureSchema::Column& next) {
    if (head.name.ends_with(']'))
      return stem(next.name) == stem(head.name) && next.kind != Kind::category;
    return next.kind == head.kind &&
           (head.kind == Kind::flag || stem(next.name) == stem(head.name));
  };
  std::size_t end = first + 1;
  while (head.kind != Kind::category && end < taken.size() && is_alike(taken[end].column)) ++end;
  const std::size_t least = head.name.ends_with(']') ? 2 : head.kind == Kind::flag ? 3 : 8;
  return end - first >= least ? end : first + 1;
}

}  // namespace

FeatureSchema infer_schema(const Communicator& comm, ingest::TableReader& table, Side side) {
  RowSample sample;
  std::vector<RowSample> parts(thread_count());
  ingest::read_feature_cells(
      comm, table, side,
      [&](std::size_t slot, const IdList& ids, auto columns) { parts[slot].add(ids, columns); },
      [&](std::size_t) {
        for (RowSample& part : parts) sample.absorb(part);
        sample.shrink(comm);
      });
  std::vector<Taken> taken;
  for (auto& [name, values] : sample.gather(comm))
    taken.push_back(take_column(name, std::move(values)));

  std::vector<FeatureSchema::Column> columns;
  std::vector<FeatureSchema::Group> groups;
  const auto add = [&](FeatureSchema::Column column) {
    column.group = groups.size() - 1;
    columns.push_back(std::move(column));
  };
  for (std::size_t first = 0; first < taken.size();) {
    const std::size_t end = end_of_group(taken, first);
    const FeatureSchema::Column& head = taken[first].column;
    const bool is_alone = end == first + 1;
    groups.push_back(
        {is_alone ? head.name : head.name + " to " + taken[end - 1].column.name, head.kind});
    for (std::size_t i = first; i < end; ++i) add(taken[i].column);
    if (is_alone && taken[first].recurs) {
      groups.push_back({head.name + ", by value", Kind::category});
      add({head.name, Kind::category});
    }
    first = end;
  }
  return {std::move(columns), std::move(groups)};
}

}  // namespace rankfold
