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

/// The header's place. The titles above one, and the names of groups of columns, fill fewer cells.
std::optional<std::size_t> find_names(SampleRows rows, Side side) {
  constexpr std::size_t most_title_lines = 20;
  std::optional<std::size_t> header;
  std::ptrdiff_t fullest = 0;
  for (std::size_t i = 0; i < std::min(rows.size(), most_title_lines + 1); ++i) {
    const auto filled = std::ranges::count_if(rows[i].cells, std::not_fn(&std::string::empty));
    const bool is_fuller = std::exchange(fullest, std::max(fullest, filled)) < filled;
    if (is_fuller && (i == 0 || !has_number(rows[i])) && starts_with_names(rows.subspan(i), side))
      header = i;
    if (filled > 1 && std::cmp_greater_equal(filled + 1, usual_width(rows)) &&
        (header || has_number(rows[i])))
      break;
  }
  return header;
}

/// Between semicolons a comma is the decimal mark, but among whole numbers 1,204 may be one too.
void check_commas(SampleRows rows, Names names) {
  for (std::size_t column = 0; column < names.size(); ++column) {
    const auto is_decimal = [](std::string_view cell) {
      return cell.find(',') != cell.npos && is_number(cell) && !may_group_thousands(cell, ',');
    };
    if (!any_in_column(rows, column, is_digits) || any_in_column(rows, column, is_decimal))
      continue;
    for (const SampleRow& row : rows) {
      if (!may_group_thousands(row.cell(column), ',')) continue;
      throw BadLine(
          row.offset,
          fmt::format(
              "{} in {} is ambiguous; write decimals with a point, and no thousands separators",
              shown(row.cell(column)), shown(names[column])));
    }
  }
}

}  // namespace

TablePlan guess_feature_text(SampleRows sample, Side side, const ReadOptions& options) {
  TablePlan plan;
  if (!sample.empty()) plan.separator = announced_separator(sample[0]);
  if (!plan.separator.empty()) {
    plan.data_start = sample[0].end;
    sample = sample.subspan(1);
  }
  const std::vector<SampleRow> lines = without_comments(sample);
  if (lines.empty()) return {};
  if (is_json(lines)) {
    plan.format = Format::json_lines;
    json_rows(lines, plan.keys, false);
    plan.names = plan.keys;
  } else {
    if (!options.separator.empty()) plan.separator = parse_separator(options.separator);
    if (plan.separator.empty()) plan.separator = guess_any_separator(lines);
    std::vector<SampleRow> rows = split_rows(lines, plan.separator);
    if (rows.empty() || plan.separator.empty())
      refuse("expected an id and then its features, in fields with a usual separator");
    const std::optional<std::size_t> header = find_names(rows, side);
    rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(header.value_or(0)));
    plan.names = rows[0].cells;
    if (header) {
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
    if (plan.decimal_comma) check_commas(rows, plan.names);
    plan.min_width = plan.names.size();
  }
  plan.width = plan.names.size();
  return plan;
}

}  // namespace rankfold::ingest
