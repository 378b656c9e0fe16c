#include <optional>
#include <set>

#include "core/error.hpp"
#include "ingest/plan/header.hpp"
#include "ingest/plan/positions.hpp"
#include "ingest/plan/separator.hpp"
#include "ingest/plan/text_formats.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::ingest {
namespace {

/// Ids in a list may contain spaces and commas, so it is a table only on good evidence.
bool is_table_of_ids(SampleRows sample, SampleRows rows, std::string_view separator,
                     const ReadOptions& options) {
  if (separator == "\t") return true;
  const auto is_numeric = [](const SampleRow& row) {
    return row.cells.size() > 1 && std::ranges::all_of(row.cells, is_number);
  };
  if (std::ranges::all_of(rows, is_numeric) || named_header(rows, options)) return true;
  if (separator == blanks || rows[0].cells.size() < 2) return false;
  return all_in_column(rows, 2, is_number) || find_header(sample, rows, separator, options);
}

/// Whether rows start with a name for which the header has no cell, as R's write.table() has it.
bool has_row_names(SampleRows rows, std::size_t named_width) {
  constexpr std::size_t no_coincidence = 10;
  if (usual_width(rows) != named_width + 1 || !all_in_column(rows, 0, is_digits)) return false;
  std::set<std::string_view> names;
  for (const SampleRow& row : rows) names.insert(row.cell(0));
  return (rows[0].line.starts_with('"') && names.size() == rows.size()) ||
         (rows.size() >= no_coincidence && counts_up(rows));
}

bool has_decimal_commas(SampleRows rows, int column, const TablePlan& plan, Fields fields) {
  // Spreadsheets separate with semicolons where the comma is taken, and ratings rarely reach 1000.
  // Among whole numbers, though, 1,204 looks like one of them.
  const bool expected =
      plan.separator == ";" && fields == Fields::ratings && !any_in_column(rows, column, is_digits);
  return any_in_column(rows, column, [&](std::string_view cell) {
    return cell.find(',') != cell.npos && is_number(cell) &&
           (expected || !may_group_thousands(cell, ','));
  });
}

/// Cells at the end of a line may be left out, unless a number could then slip into a wrong column.
std::size_t least_width(SampleRows rows, const TablePlan& plan) {
  std::size_t used = std::cmp_less(plan.columns.kinds, plan.width) ? plan.columns.kinds + 1 : 0;
  for (const int column : plan.columns.positions) {
    // A line without a time is still a rating.
    if (column != plan.columns[Role::time] && std::cmp_less(column, plan.width))
      used = std::max<std::size_t>(used, column + 1);
  }
  if (used <= 2 && !plan.columns.has(Role::value)) return used;
  std::size_t width = plan.width;
  while (width > used && !any_in_column(rows, width - 1, is_number)) --width;
  return width;
}

/// The parser would refuse such a first line too, but without the remedy.
void check_first_row(const SampleRow& row, const TablePlan& plan) {
  if (has_number(row) || row.line.find('"') != row.line.npos) return;
  if (filled_width(row.cells) == 1 && plan.min_width > 1) {
    refuse("expected {} fields but found 1; if this is a title, start it with #", plan.width);
  }
  if (!plan.columns.has(Role::value)) return;
  const std::string_view value = row.cell(plan.columns[Role::value]);
  if (!is_missing(value)) {
    refuse("rating {} is not a number; if {} is a header, give its names to {}", shown(value),
           shown(row.line), option::columns);
  }
}

/// Ids may start with '#' or '%', so the source has to know what else a line of data has.
void describe_data_lines(TablePlan& plan, SampleRows rows) {
  plan.starts_with_digits =
      any_in_column(rows, 0, is_digits) &&
      all_in_column(rows, 0, [](auto id) { return is_digits(id) || is_missing(id); });
  for (const Role role : {Role::user, Role::item, Role::value}) {
    const int column = plan.columns[role];
    if (column == no_column || std::cmp_greater_equal(column, plan.min_width)) continue;
    role == Role::value ? void(plan.number_column = column) : plan.filled_columns.push_back(column);
  }
}

void complete_plan(TablePlan& plan, std::vector<std::string> names, SampleRows rows,
                   const DataFile& file, const ReadOptions& options) {
  const bool has_header = !plan.header.empty();
  names.resize(filled_width(names));
  if (has_header && has_row_names(rows, names.size())) names.insert(names.begin(), "");
  plan.width = has_header ? names.size() : usual_width(rows);
  // A rating that is missing from every line so far still has its column.
  if (!has_header && plan.width == 2 && options.fields == Fields::ratings &&
      std::ranges::all_of(rows, [](const SampleRow& row) { return row.cells.size() > 2; })) {
    plan.width = 3;
  }
  // Positions may reach columns that the header has no names for.
  if (!options.columns.empty() &&
      options.columns.find_first_not_of("0123456789, ") == std::string::npos) {
    plan.width = std::max(plan.width, usual_width(rows));
  }
  if (!has_header) names = rows[0].cells;
  names.resize(plan.width);
  const TableHead head(std::move(names), has_header, file.keys, options);

  plan.columns = find_columns(head, rows, plan, file, options);
  plan.min_width = least_width(rows, plan);
  describe_data_lines(plan, rows);
  plan.decimal_comma = plan.columns.has(Role::value) &&
                       has_decimal_commas(rows, plan.columns[Role::value], plan, options.fields);
  if (!has_header && options.rules.most_bad_lines == 0) check_first_row(rows[0], plan);

  head.describe(plan);
  plan.facts.description =
      fmt::format("{}, {}{}{}", describe_separator(plan.separator),
                  has_header ? "header" : "no header", plan.decimal_comma ? ", decimal comma" : "",
                  plan.width == 1 && options.is_list() ? "" : "; " + plan.facts.description);
}

}  // namespace

TablePlan guess_table(SampleRows sample, const DataFile& file, const ReadOptions& options) {
  TablePlan plan;
  plan.separator = announced_separator(sample[0]);
  if (!plan.separator.empty()) {
    plan.data_start = sample[0].end;
    sample = sample.subspan(1);
  }
  const std::vector<SampleRow> lines = without_comments(sample);
  if (!options.separator.empty()) plan.separator = parse_separator(options.separator);
  if (plan.separator.empty()) plan.separator = guess_separator(lines, options);
  std::vector<SampleRow> rows = split_rows(lines, plan.separator);
  if (options.is_list() && !rows.empty() &&
      !is_table_of_ids(sample, rows, plan.separator, options)) {
    plan.separator.clear();
    rows = split_rows(lines, plan.separator);
  }
  if (rows.empty()) return plan;

  std::optional<SampleRow> header = find_header(sample, rows, plan.separator, options);
  // Where the folders have the users, a header may be the one word "item", or the reverse.
  if (!file.keys.empty() && !header && !has_number(rows[0])) {
    const auto is_id_name = [](const std::string& name) {
      return std::max(fit(name, Role::user), fit(name, Role::item)) >= Fit::likely;
    };
    if (std::ranges::any_of(rows[0].cells, is_id_name) &&
        std::ranges::any_of(file.keys, is_id_name))
      header = rows[0];
  }
  const Count first_offset = header ? header->offset : rows[0].offset;
  if (header) {
    plan.header = header->line;
    plan.data_start = header->end;
    std::erase_if(rows, [&](const SampleRow& row) {
      return row.offset < plan.data_start || row.line == plan.header;
    });
  }
  try {
    complete_plan(plan, header ? header->cells : std::vector<std::string>(), rows, file, options);
  } catch (const Error& error) {
    throw BadLine(first_offset, error.what());
  }
  for (const SampleRow& row : split_rows(sample, plan.separator)) {
    if (starts_as_comment(trimmed(row.line)) && plan.number_column != no_column &&
        fit(row.cell(plan.number_column), Role::value) != Fit::none) {
      plan.other_headers.push_back(row.line);
    }
  }
  return plan;
}

}  // namespace rankfold::ingest
