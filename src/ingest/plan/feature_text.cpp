#include "core/error.hpp"
#include "ingest/plan/separator.hpp"
#include "ingest/plan/text_formats.hpp"

namespace rankfold::ingest {
namespace {

/// Whether the first row names its ids, or has a word above a column of numbers.
bool starts_with_names(SampleRows rows, Side side) {
  const std::vector<std::string>& cells = rows[0].cells;
  if (cells[0].empty() || column_named(cells, "id") != no_column ||
      fit(cells[id_column(cells, side)], role_of(side)) == Fit::certain) {
    return true;
  }
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const auto is_text = [](std::string_view cell) {
      return !is_number(cell) && !is_missing(cell);
    };
    if (is_text(cells[column]) && any_in_column(rows.subspan(1), column, is_number) &&
        !any_in_column(rows.subspan(1), column, is_text)) {
      return true;
    }
  }
  return fit(cells[0], role_of(side)) >= Fit::likely;
}

}  // namespace

TablePlan guess_feature_text(SampleRows sample, Side side, const ReadOptions& options) {
  const std::vector<SampleRow> lines = without_comments(sample);
  if (lines.empty()) return {};
  TablePlan plan;
  if (is_json(lines)) {
    plan.format = Format::json_lines;
    json_rows(lines, plan.keys, false);
    plan.names = plan.keys;
  } else {
    plan.separator = parse_separator(options.separator);
    if (plan.separator.empty()) plan.separator = guess_any_separator(lines);
    const std::vector<SampleRow> rows = split_rows(lines, plan.separator);
    if (rows.empty() || plan.separator.empty())
      refuse("expected an id and then its features, in fields with a usual separator");
    plan.names = rows[0].cells;
    if (starts_with_names(rows, side)) {
      plan.header = rows[0].line;
      plan.data_start = rows[0].end;
    } else {
      plan.names = numbered_names(plan.names.size());
    }
    plan.starts_with_digits = all_in_column(SampleRows(rows).subspan(1), 0, is_digits);
    const std::string& id = plan.names[id_column(plan.names, side)];
    if (plan.starts_with_digits && (id.empty() || id == "Unnamed: 0")) {
      refuse(
          "the first column has no name, and may only number the lines; name the column of the ids "
          "\"id\"");
    }
    plan.decimal_comma = plan.separator == ";";
    plan.min_width = plan.names.size();
  }
  plan.width = plan.names.size();
  return plan;
}

}  // namespace rankfold::ingest
