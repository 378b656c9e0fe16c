#include "ingest/sources/text/record_cutter.hpp"

#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold::ingest {

std::string_view RecordCutter::record_at(std::string_view text, Count offset) {
  const std::string_view record =
      layout_.format == Format::table ? splitter_.record_at(text, layout_.width) : first_line(text);
  if (record.size() > max_line_bytes) throw too_long(offset);
  return record;
}

bool RecordCutter::fits(Cells cells) const {
  return cells.size() >= layout_.min_width && filled_width(cells) <= layout_.width;
}

bool RecordCutter::is_comment(std::string_view record) {
  const std::string_view content = trimmed(record);
  if (layout_.format == Format::json_lines && content.starts_with("//")) return true;
  if (!starts_as_comment(content)) return false;
  if (layout_.format != Format::table || is_plain_comment(content)) return true;
  if (!splitter_.split(record) || !fits(splitter_.cells())) return true;

  const Cells cells = splitter_.cells();
  if (std::ranges::any_of(layout_.filled_columns, [&](int at) { return cells[at].empty(); }))
    return true;
  if (layout_.starts_with_digits && starts_as_comment(cells[0]) && is_digits(cells[0].substr(1)))
    return true;
  // Without a number to go by, any few words would pass for data.
  if (layout_.number_column < 0)
    return layout_.starts_with_digits && (layout_.separator.empty() || layout_.separator == blanks);
  const std::string_view number = cells[layout_.number_column];
  if (is_number(number) || is_missing(number)) return false;
  // Prose has commas and spaces. With another separator, this is a misspelt number or a header.
  return layout_.separator == "," || layout_.separator == blanks ||
         std::ranges::count(layout_.other_headers, record) > 0;
}

Cells RecordCutter::cut(std::string_view record) {
  if (record.find('\0') != std::string_view::npos)
    refuse("the line contains a NUL byte; the file is damaged or is not UTF-8 text");
  if (trimmed(record).empty() || record == layout_.header) return {};
  if (layout_.format == Format::json_lines) return json_.split(record, layout_);
  const Cells cells = cut_table(record);
  if (filled_width(cells) == 0) return {};
  if (layout_.format == Format::adjacency || fits(cells)) return cells;
  const std::string expected = plural(layout_.width, "field");
  if (cells.size() < layout_.min_width) refuse("expected {} but found {}", expected, cells.size());
  refuse("expected {} but found {}; put a field that contains {} in quotes", expected,
         filled_width(cells),
         layout_.separator == "," ? "a comma, or a decimal comma," : "the separator");
}

/// Takes the way of quoting under which the record has the layout's columns.
Cells RecordCutter::cut_table(std::string_view record) {
  const bool is_split = splitter_.split(record);
  const Cells cells = splitter_.cells();
  const bool is_right = is_split && fits(cells);
  if (has_escaped_quote(record) && second_splitter_.split(record, Quoting::backslash) &&
      second_splitter_.is_strict() && fits(second_splitter_.cells())) {
    const Cells others = second_splitter_.cells();
    if (!is_right || !splitter_.is_strict()) return others;
    for (const Layout::Wanted& wanted : layout_.wanted) {
      const std::size_t i = wanted.column;
      if (i >= std::min(cells.size(), others.size()) || cells[i] == others[i]) continue;
      refuse(R"(a field is {} if \" stands for a quote, and {} if not; write a quote as "")",
             shown(others[i]), shown(cells[i]));
    }
  }
  if (!is_right && layout_.separator == "\t" && second_splitter_.split(record, Quoting::none) &&
      fits(second_splitter_.cells())) {
    return second_splitter_.cells();
  }
  if (!is_split) refuse("{}", splitter_.fault());
  return cells;
}

}  // namespace rankfold::ingest
