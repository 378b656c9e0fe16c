#include "formats/text/sniff_table.hpp"

#include <optional>
#include <set>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "formats/text/cells.hpp"
#include "formats/text/columns.hpp"
#include "formats/text/header.hpp"
#include "formats/text/lines.hpp"
#include "formats/text/separator.hpp"
#include "formats/text/values.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold::text {
namespace {

/// The separator that Excel's first line "sep=;" announces, or nothing.
std::string announced_separator(const Row& row) {
  std::string_view line = row.line;
  if (line.starts_with('"')) line.remove_prefix(1);
  const bool announces = line.starts_with("sep=") && line.size() > 4 && line[4] != '"' &&
                         line.find_first_not_of(std::string{line[4], '"'}, 4) == line.npos;
  return announces ? std::string(1, line[4]) : "";
}

/// Ids in a list may contain spaces and commas, so it is a table only on good evidence.
bool is_table_of_ids(Rows sample, Rows rows, std::string_view separator,
                     const ReadOptions& options) {
  if (separator == "\t") return true;
  const auto is_numeric = [](const Row& row) {
    return row.cells.size() > 1 && std::ranges::all_of(row.cells, is_number);
  };
  if (std::ranges::all_of(rows, is_numeric) || named_header(rows, options)) return true;
  if (separator == blanks || rows[0].cells.size() < 2) return false;
  return all_in_column(rows, 2, is_number) || find_header(sample, rows, separator, options);
}

/// Whether rows start with a name for which the header has no cell, as R's write.table() has it.
bool has_row_names(Rows rows, std::size_t named_width) {
  constexpr std::size_t no_coincidence = 10;
  if (usual_width(rows) != named_width + 1 || !all_in_column(rows, 0, is_digits)) return false;
  std::set<std::string_view> names;
  for (const Row& row : rows) names.insert(row.cell(0));
  return (rows[0].line.starts_with('"') && names.size() == rows.size()) ||
         (rows.size() >= no_coincidence && counts_up(rows));
}

bool has_decimal_commas(Rows rows, int column, const Layout& layout, Fields fields) {
  // Spreadsheets separate with semicolons where the comma is taken, and ratings rarely reach 1000.
  const bool expected = layout.separator == ";" && fields == Fields::ratings;
  return any_in_column(rows, column, [&](std::string_view cell) {
    return cell.find(',') != cell.npos && is_number(cell) &&
           (expected || !may_group_thousands(cell, ','));
  });
}

/// Cells at the end of a line may be left out, unless a number could then slip into a wrong column.
std::size_t least_width(const TableHead& table, const Columns& columns) {
  if (columns.extent() <= 2) return columns.extent();
  std::size_t width = table.width;
  while (width > columns.extent() && !any_in_column(table.rows, width - 1, is_number)) --width;
  return width;
}

/// The parser would refuse such a first line too, but without the remedy.
void check_first_row(const Row& row, const Layout& layout) {
  if (has_number(row) || row.line.find('"') != row.line.npos) return;
  if (filled_width(row.cells) == 1 && layout.min_width > 1) {
    refuse("expected {} fields but found 1; if this is a title, start it with #", layout.width);
  }
  if (!layout.columns.has(Role::value)) return;
  const std::string_view value = row.cell(layout.columns[Role::value]);
  if (!is_missing(value)) {
    refuse("rating {} is not a number; if {} is a header, give its names to {}", shown(value),
           shown(row.line), option::columns);
  }
}

void find_layout(Layout& layout, std::vector<std::string> names, Rows rows,
                 const ReadOptions& options) {
  names.resize(filled_width(names));
  if (!names.empty() && has_row_names(rows, names.size())) names.insert(names.begin(), "");
  TableHead table{names, rows, names.size(), layout.separator == ","};
  if (names.empty()) table.width = usual_width(rows);
  // A rating that is missing from every line so far still has its column.
  if (names.empty() && table.width == 2 && options.fields == Fields::ratings &&
      std::ranges::all_of(rows, [](const Row& row) { return row.cells.size() > 2; })) {
    table.width = 3;
  }
  // Positions may reach columns that the header has no names for.
  if (!options.columns.empty() &&
      options.columns.find_first_not_of("0123456789, ") == std::string::npos) {
    table.width = std::max(table.width, usual_width(rows));
  }

  layout.columns = find_columns(table, options);
  layout.width = table.width;
  layout.min_width = least_width(table, layout.columns);
  layout.numeric_ids = all_in_column(rows, 0, is_digits);
  layout.decimal_comma =
      layout.columns.has(Role::value) &&
      has_decimal_commas(rows, layout.columns[Role::value], layout, options.fields);
  if (names.empty()) check_first_row(rows[0], layout);

  layout.description = fmt::format("{}, {}{}", describe_separator(layout.separator),
                                   names.empty() ? "no header" : "header",
                                   layout.decimal_comma ? ", decimal comma" : "");
  if (layout.width > 1) layout.description += "; " + describe(layout.columns, names);
}

}  // namespace

Layout sniff_table(Rows sample, const ReadOptions& options) {
  Layout layout;
  layout.separator = announced_separator(sample[0]);
  if (!layout.separator.empty()) {
    layout.data_start = sample[0].end;
    sample = sample.subspan(1);
  }
  const std::vector<Row> lines = without_comments(sample);
  if (!options.separator.empty()) layout.separator = parse_separator(options.separator);
  if (layout.separator.empty()) layout.separator = guess_separator(lines, options);
  std::vector<Row> rows = split_rows(lines, layout.separator);
  if (is_list(options.fields) && !rows.empty() &&
      !is_table_of_ids(sample, rows, layout.separator, options)) {
    layout.separator.clear();
    rows = split_rows(lines, layout.separator);
  }
  if (rows.empty()) return layout;

  const std::optional<Row> header = find_header(sample, rows, layout.separator, options);
  const Count first_offset = header ? header->offset : rows[0].offset;
  if (header) {
    layout.header = header->line;
    layout.data_start = header->end;
    std::erase_if(rows, [&](const Row& row) {
      return row.offset < layout.data_start || row.line == layout.header;
    });
  }
  try {
    find_layout(layout, header ? header->cells : std::vector<std::string>(), rows, options);
  } catch (const Error& error) {
    throw BadLine(first_offset, error.what());
  }
  return layout;
}

}  // namespace rankfold::text
