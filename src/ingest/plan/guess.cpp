#include "ingest/plan/guess.hpp"

#include <set>

#include "core/error.hpp"
#include "core/units.hpp"
#include "ingest/plan/positions.hpp"
#include "ingest/plan/text_formats.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::ingest {
namespace {

using Use = FrameReader::Use;

constexpr std::array uses_of_roles{Use::users, Use::items, Use::values, Use::times};

TablePlan guess_typed(const Sample& sample, const DataFile& file, const ReadOptions& options) {
  if (options.is_adjacency) refuse("{} is for text files only", option::format("adjacency"));
  TablePlan plan;
  if (!sample.names.empty()) {
    const TableHead head(sample.names, true, file.keys, options);
    plan.columns = head.find_typed(sample.has_numbers);
    head.describe(plan);
  } else if (!sample.rows.empty()) {
    const TableHead head(sample.rows[0].cells, false, file.keys, options);
    plan.width = sample.rows[0].cells.size();
    if (plan.width == 1 && !options.is_list()) head.refuse_columns("a user and an item are needed");
    plan.columns = find_columns(head, sample.rows, plan, file, options);
    head.describe(plan);
  }
  return plan;
}

TablePlan guess_features(const Sample& sample, const DataFile& file, const ReadOptions& options) {
  const Side side = options.wants(Side::users) ? Side::users : Side::items;
  TablePlan plan;
  if (sample.is_text) {
    plan = guess_feature_text(sample.rows, side, options);
  } else {
    plan.names = sample.rows.empty() ? sample.names : numbered_names(sample.rows[0].cells.size());
  }
  if (plan.names.empty()) return plan;
  plan.names.insert(plan.names.end(), file.keys.begin(), file.keys.end());
  plan.columns[role_of(side)] = static_cast<int>(id_column(plan.names, side));
  plan.facts.description = "features";
  return plan;
}

/// Says what the source is to give.
void ask_for_columns(TablePlan& plan, std::size_t own_columns, bool are_features) {
  constexpr Count cells_at_a_time = Count{1} << 16U;
  // A feature's cell may be a whole embedding.
  plan.batch_lines = are_features ? cells_at_a_time / 16 : cells_at_a_time;
  for (int column = 0; std::cmp_less(column, own_columns); ++column) {
    const auto role = std::ranges::find(plan.columns.positions, column);
    if (!plan.columns.uses(column) && !are_features) continue;
    const Use use = role == plan.columns.positions.end()
                        ? (are_features ? Use::features : Use::values)
                        : uses_of_roles[role - plan.columns.positions.begin()];
    plan.wanted.push_back({column, use, use == Use::features || use == Use::times});
  }
}

/// Marks the columns whose dates may need an order. Where the sample has no cells, any of text may.
void find_doubtful_dates(TablePlan& plan, const Sample& sample, const DataFile& file,
                         const ReadOptions& options) {
  std::vector<SampleRow> rows = sample.rows;
  std::vector<std::string> keys = plan.keys;
  std::erase_if(rows, [&](const SampleRow& row) { return row.offset < plan.data_start; });
  if (plan.format == Format::json_lines) {
    rows = json_rows(rows, keys, !options.are_features);
  } else if (sample.is_text) {
    rows = split_rows(rows, plan.separator);
  }
  const auto own_columns = static_cast<int>(plan.names.size() - file.keys.size());
  for (int column = 0; column < std::ssize(plan.names); ++column) {
    const bool is_time = column == plan.columns[Role::time] && options.time_format.empty();
    if (options.are_features ? plan.columns.uses(column) : !is_time) continue;
    DateVotes votes;
    if (column >= own_columns) votes.add(file.values[column - own_columns]);
    for (const SampleRow& row : rows) votes.add(row.cell(column));
    const bool is_unseen = rows.empty() && column < own_columns && !sample.is_text;
    // Those of features are counted later.
    if (votes.dates() > 0 || (is_unseen && sample.has_text(column)))
      plan.doubtful_dates[column] = options.are_features ? DateVotes() : votes;
  }
}

}  // namespace

TablePlan guess(const Sample& sample, const DataFile& file, const ReadOptions& options) {
  TablePlan plan;
  try {
    plan = options.are_features ? guess_features(sample, file, options)
           : sample.is_text     ? guess_text(sample.rows, file, options)
                                : guess_typed(sample, file, options);
  } catch (const Error& error) {
    if (!sample.is_text) throw;
    const std::vector<SampleRow> lines = without_comments(sample.rows);
    throw BadLine(lines.empty() ? 0 : lines[0].offset, error.what());
  }
  if (plan.is_empty()) return plan;
  ask_for_columns(plan, plan.names.size() - file.keys.size(), options.are_features);
  find_doubtful_dates(plan, sample, file, options);
  if (!sample.format.empty())
    plan.facts.description.insert(0, sample.format + (sample.is_text ? ", " : "; "));
  return plan;
}

/// `split` leaves the header in the first part only, and the others must not be read in an order
/// that contradicts it.
void check_parts_agree(std::span<const DataFile> files, std::span<const TablePlan> plans) {
  const auto is_table = [](const TablePlan& plan) {
    return plan.format == Format::table && plan.width > 1;
  };
  const auto order = [](const TablePlan& plan) {
    return std::span(plan.columns.positions).first(3);
  };
  const auto bare = std::ranges::find_if(
      plans, [&](const TablePlan& plan) { return is_table(plan) && plan.header.empty(); });
  for (std::size_t i = 0; bare != plans.end() && i < plans.size(); ++i) {
    if (is_table(plans[i]) && !plans[i].header.empty() && plans[i].width == bare->width &&
        !std::ranges::equal(order(plans[i]), order(*bare))) {
      refuse(
          "{} has no header, and the header of {} is not in the order user, item, rating; give "
          "positions with {}",
          files[bare - plans.begin()].path, files[i].path, option::columns);
    }
  }
}

InputFacts joined(std::span<const TablePlan> plans) {
  InputFacts all;
  std::set<std::string_view> layouts;
  for (const TablePlan& plan : plans) {
    const InputFacts& file = plan.facts;
    if (!plan.is_empty()) layouts.insert(file.description);
    if (all.description.empty()) all.description = file.description;
    if (all.count_name.empty()) all.count_name = file.count_name;
    all.has_values = all.has_values || file.has_values;
    all.has_times = all.has_times || file.has_times;
    all.has_dates = all.has_dates || file.has_dates;
    all.has_positions = all.has_positions || file.has_positions;
    all.is_vague = all.is_vague || file.is_vague;
    all.id_types = file.id_types;
    all.zone = file.zone;
  }
  if (layouts.empty()) all.description = "no data";
  if (layouts.size() > 1)
    all.description += fmt::format(" (and {})", plural(layouts.size() - 1, "other layout"));
  if (plans.size() > 1) all.description = plural(plans.size(), "file") + ", " + all.description;
  return all;
}

}  // namespace rankfold::ingest
