#include <optional>
#include <set>

#include "core/error.hpp"
#include "ingest/text/header.hpp"
#include "ingest/text/positions.hpp"
#include "ingest/text/separator.hpp"
#include "ingest/text/sniff.hpp"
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
std::size_t least_width(Rows rows, const Layout& layout) {
  std::size_t used = 0;
  for (const int column : layout.columns.positions) {
    // A line without a time is still a rating.
    if (column != layout.columns[Role::time] && std::cmp_less(column, layout.width))
      used = std::max<std::size_t>(used, column + 1);
  }
  if (used <= 2 && !layout.columns.has(Role::value)) return used;
  std::size_t width = layout.width;
  while (width > used && !any_in_column(rows, width - 1, is_number)) --width;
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

void find_layout(Layout& layout, std::vector<std::string> names, Rows rows, const DataFile& file,
                 const ReadOptions& options) {
  const bool has_header = !layout.header.empty();
  names.resize(filled_width(names));
  if (has_header && has_row_names(rows, names.size())) names.insert(names.begin(), "");
  layout.width = has_header ? names.size() : usual_width(rows);
  // A rating that is missing from every line so far still has its column.
  if (!has_header && layout.width == 2 && options.fields == Fields::ratings &&
      std::ranges::all_of(rows, [](const Row& row) { return row.cells.size() > 2; })) {
    layout.width = 3;
  }
  // Positions may reach columns that the header has no names for.
  if (!options.columns.empty() &&
      options.columns.find_first_not_of("0123456789, ") == std::string::npos) {
    layout.width = std::max(layout.width, usual_width(rows));
  }
  if (!has_header) names = rows[0].cells;
  names.resize(layout.width);
  const TableHead head(std::move(names), has_header, file.keys, options);

  layout.columns = find_columns(head, rows, layout, file, options);
  layout.min_width = least_width(rows, layout);
  layout.numeric_ids = any_in_column(rows, 0, is_digits) && all_in_column(rows, 0, [](auto id) {
                         return is_digits(id) || is_missing(id);
                       });
  layout.decimal_comma =
      layout.columns.has(Role::value) &&
      has_decimal_commas(rows, layout.columns[Role::value], layout, options.fields);
  if (!has_header && options.rules.most_bad_lines == 0) check_first_row(rows[0], layout);

  layout.facts = head.facts(layout.columns);
  layout.facts.description = fmt::format(
      "{}, {}{}{}", describe_separator(layout.separator), has_header ? "header" : "no header",
      layout.decimal_comma ? ", decimal comma" : "",
      layout.width == 1 && options.is_list() ? "" : "; " + layout.facts.description);
}

}  // namespace

Layout sniff_table(Rows sample, const DataFile& file, const ReadOptions& options) {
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
  if (options.is_list() && !rows.empty() &&
      !is_table_of_ids(sample, rows, layout.separator, options)) {
    layout.separator.clear();
    rows = split_rows(lines, layout.separator);
  }
  if (rows.empty()) return layout;

  std::optional<Row> header = find_header(sample, rows, layout.separator, options);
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
    layout.header = header->line;
    layout.data_start = header->end;
    std::erase_if(rows, [&](const Row& row) {
      return row.offset < layout.data_start || row.line == layout.header;
    });
  }
  try {
    find_layout(layout, header ? header->cells : std::vector<std::string>(), rows, file, options);
  } catch (const Error& error) {
    throw BadLine(first_offset, error.what());
  }
  return layout;
}

}  // namespace rankfold::text
