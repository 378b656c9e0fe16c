#include "formats/text/block_parser.hpp"

#include <charconv>
#include <cmath>

#include "core/error.hpp"
#include "core/units.hpp"
#include "formats/text/column_names.hpp"
#include "formats/text/plain_line.hpp"
#include "formats/text/values.hpp"

namespace rankfold::text {
namespace {

[[noreturn]] void refuse_id(std::string_view id, Role role) {
  if (id.empty()) refuse("the {} id is empty", name_of(role));
  refuse("the {} id {} is longer than {} bytes", name_of(role), shown(id), max_id_bytes);
}

std::string_view checked_id(std::string_view id, Role role) {
  if (id.empty() || id.size() > max_id_bytes) refuse_id(id, role);
  return id;
}

void check_index(std::string_view cell, std::string_view kind, Count limit) {
  Count index = 0;
  std::from_chars(cell.data(), cell.data() + cell.size(), index);
  if (!is_digits(cell) || index < 1 || index > limit) {
    refuse("{} {} is not between 1 and the declared {}", kind, shown(cell), limit);
  }
}

/// Only JSON's escapes can put such bytes into a cell.
void check_no_breaks(Cells cells) {
  for (const std::string_view cell : cells) {
    if (std::ranges::any_of(cell, [](char byte) { return is_line_end(byte) || byte == '\0'; })) {
      refuse("{} contains a line break or a NUL byte", shown(cell));
    }
  }
}

double time_of(std::string_view cell, Times times) {
  const std::optional<double> time = to_time(cell);
  if (!time && times == Times::if_any) return NAN;
  if (!time) refuse("time {} is not a number or a date such as 2024-01-31", shown(cell));
  return *time;
}

}  // namespace

BlockParser::BlockParser(const ReadOptions& options) : options_(options) {}

/// NaN if the rating is missing.
inline float BlockParser::value_of(Cells cells) const {
  if (!layout_->columns.has(Role::value)) return options_.fields == Fields::counts ? 1.0F : 0.0F;
  const std::string_view cell = cells[layout_->columns[Role::value]];
  if (cell.size() == 1 && is_digit(cell[0])) return static_cast<float>(cell[0] - '0');
  if (cell.size() == 3 && is_digit(cell[0]) && cell[1] == '.' && is_digit(cell[2])) {
    return static_cast<float>((cell[0] - '0') * 10 + (cell[2] - '0')) / 10;
  }
  return parse_rating(cell, layout_->decimal_comma).value_or(NAN);
}

inline void BlockParser::add_entry(Cells cells) {
  const Columns& columns = layout_->columns;
  const float value = value_of(cells);
  if (std::isnan(value)) {
    ++tally_.missing;
    return;
  }
  if (options_.nonnegative && value < 0) {
    refuse("value {} is negative, which this model does not allow", value);
  }
  Entry& entry = batch_.entries.emplace_back();
  entry.value = value;
  if (options_.fields != Fields::items) {
    entry.row = ids_.users.number(checked_id(cells[columns[Role::user]], Role::user));
  }
  if (options_.fields != Fields::users) {
    const std::string_view item = columns.has(Role::item) ? cells[columns[Role::item]] : item_;
    entry.column = ids_.items.number(checked_id(item, Role::item));
  }
  if (columns.has(Role::time)) {
    batch_.times.resize(batch_.entries.size(), NAN);
    batch_.times.back() = time_of(cells[columns[Role::time]], options_.times);
  }
}

void BlockParser::add_matrix_entry(Cells cells) {
  check_index(cells[0], "row", layout_->declared.rows);
  check_index(cells[1], "column", layout_->declared.columns);
  add_entry(cells);
  if (layout_->symmetric && cells[0] != cells[1]) {
    add_entry(std::array{cells[1], cells[0], cells.size() > 2 ? cells[2] : ""});
  }
}

inline void BlockParser::add(Cells cells) {
  ++tally_.data_lines;
  if (layout_->format == Format::matrix_market) {
    add_matrix_entry(cells);
  } else {
    add_entry(cells);
  }
}

/// Returns the line's end, or null if the line needs parse_line().
inline const char* BlockParser::parse_plain_line(const char* line) {
  if (plain_cells_.empty()) return nullptr;
  const char* const end = split_plain_line(line, layout_->separator, plain_cells_);
  if (end == nullptr) return nullptr;
  const std::string_view text(line, end);
  if (text.size() > max_line_bytes || text == layout_->header) return nullptr;
  add(plain_cells_);
  return end;
}

Tally BlockParser::parse(const Block& block) {
  layout_ = &block.file->layout;
  splitter_ = CellSplitter(layout_->separator);
  const bool may_be_plain = layout_->width > 1 && !layout_->separator.empty();
  plain_cells_.resize(may_be_plain ? layout_->width : 0);
  item_ = block.item;
  tally_ = {};

  const std::string_view text = block.text();
  const char* const text_end = text.data() + text.size();
  const char* line = text.data();
  const auto offset = [&] { return block.offset + (line - text.data()); };
  try {
    while (line < text_end) {
      const char* end = parse_plain_line(line);
      if (end == nullptr) {
        const std::string_view whole = first_line({line, text_end});
        if (whole.size() > max_line_bytes) throw BadLine::too_long(offset());
        parse_line(without_mark(whole));
        end = line + whole.size();
      }
      line = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
    }
  } catch (const Error& error) {
    throw BadLine(offset(), error.what());
  }
  return tally_;
}

void BlockParser::parse_line(std::string_view line) {
  if (line.find('\0') != std::string_view::npos) {
    refuse("the line contains a NUL byte; the file is damaged or is not UTF-8 text");
  }
  if (trimmed(line).empty() || line == layout_->header || is_comment(line)) return;
  if (layout_->format == Format::netflix && !netflix_item(line).empty()) {
    item_ = checked_id(netflix_item(line), Role::item);
    return;
  }
  if (layout_->format == Format::json_lines) {
    const Cells cells = json_.split(line, layout_->keys);
    check_no_breaks(cells);
    add(cells);
  } else {
    if (!splitter_.split(line)) refuse("{}", splitter_.fault());
    if (filled_width(splitter_.cells()) == 0) return;
    check_width(splitter_.cells());
    add(splitter_.cells());
  }
}

/// Ids may start with '#', so a line that does is data if it has everything that data has.
bool BlockParser::is_comment(std::string_view line) {
  const std::string_view content = trimmed(line);
  if (content.starts_with('%')) return layout_->format == Format::matrix_market;
  if (!content.starts_with('#')) return false;
  if (layout_->format != Format::table || is_plain_comment(content)) return true;
  if (!splitter_.split(line)) return true;

  const Cells cells = splitter_.cells();
  const Columns& columns = layout_->columns;
  if (cells.size() < layout_->min_width || filled_width(cells) > layout_->width) return true;
  for (const Role role : {Role::user, Role::item}) {
    if (columns.has(role) && cells[columns[role]].empty()) return true;
  }
  if (layout_->numeric_ids && cells[0].starts_with('#') && is_digits(cells[0].substr(1)))
    return true;
  if (!columns.has(Role::value)) {
    // Any few words would pass for ids here.
    return layout_->numeric_ids && (layout_->separator.empty() || layout_->separator == blanks);
  }
  const std::string_view value = cells[columns[Role::value]];
  if (is_number(value) || is_missing(value)) return false;
  // Prose has commas and spaces. With another separator, this is a header or a misspelt rating.
  return layout_->separator == "," || layout_->separator == blanks ||
         fit(value, Role::value, options_.fields) != Fit::none;
}

void BlockParser::check_width(Cells cells) const {
  const std::size_t filled = filled_width(cells);
  if (cells.size() < layout_->min_width) {
    refuse("expected {} but found {}", plural(layout_->width, "field"), cells.size());
  }
  if (filled > layout_->width) {
    refuse("expected {} but found {}; put a field that contains {} in quotes",
           plural(layout_->width, "field"), filled,
           layout_->separator == "," ? "a comma, or a decimal comma," : "the separator");
  }
}

void BlockParser::finish(RatingBatch& batch) {
  for (const Side side : both_sides) batch_.ids[side] = ids_[side].take();
  if (!batch_.times.empty()) batch_.times.resize(batch_.entries.size(), NAN);
  std::swap(batch, batch_);
  batch_.entries.clear();
  batch_.times.clear();
}

}  // namespace rankfold::text
