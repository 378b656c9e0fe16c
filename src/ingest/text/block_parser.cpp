#include "ingest/text/block_parser.hpp"

#include <charconv>
#include <cmath>

#include "core/error.hpp"
#include "ingest/text/plain_line.hpp"

namespace rankfold::text {
namespace {

void check_index(std::string_view cell, std::string_view kind, Count limit) {
  Count index = 0;
  std::from_chars(cell.data(), cell.data() + cell.size(), index);
  if (!is_digits(cell) || index < 1 || index > limit) {
    refuse("{} {} is not between 1 and the declared {}", kind, shown(cell), limit);
  }
}

}  // namespace

/// NaN if the rating is missing.
inline float BlockParser::value() const {
  const std::string_view text = cell(Role::value);
  if (text.size() == 1 && is_digit(text[0])) return static_cast<float>(text[0] - '0');
  if (text.size() == 3 && is_digit(text[0]) && text[1] == '.' && is_digit(text[2])) {
    return static_cast<float>((text[0] - '0') * 10 + (text[2] - '0')) / 10;
  }
  return parse_rating(text, layout_->decimal_comma);
}

[[gnu::always_inline]] inline void BlockParser::add_entry() {
  const Columns& columns = layout_->columns;
  const LineRules& rules = options_.rules;
  const bool has_value = columns.has(Role::value);
  const float rating = has_value ? value() : options_.default_value();
  const auto has_id = [&](Side side) {
    if (!options_.wants(side)) return true;
    const std::string_view id = cell(role_of(side));
    return is_plain_id(id, rules) || check_id(id, side, rules);
  };
  if ((has_value && !is_plain_value(rating, rules) && !check_value(rating, rules)) ||
      !has_id(Side::users) || !has_id(Side::items)) {
    ++tally_.missing;
    return;
  }
  if (columns.has(Role::time)) {
    const double time = to_time(cell(Role::time), columns.has_dates);
    if (std::isnan(time) && options_.times == Times::required)
      refuse("time {} is not a number or a date such as 2024-01-31", shown(cell(Role::time)));
    batch_.times.resize(batch_.entries.size(), NAN);
    batch_.times.push_back(time);
  }
  Entry& entry = batch_.entries.emplace_back();
  entry.value = rating;
  if (options_.wants(Side::users)) entry.row = ids_.users.number(cell(Role::user));
  if (options_.wants(Side::items)) entry.column = ids_.items.number(cell(Role::item));
}

void BlockParser::add_matrix_entry() {
  ++tally_.data_lines;
  check_index(cells_[0], "row", layout_->declared.rows);
  check_index(cells_[1], "column", layout_->declared.columns);
  add_entry();
  if (!layout_->symmetric || cells_[0] == cells_[1]) return;
  std::swap(cells_[0], cells_[1]);
  add_entry();
}

inline void BlockParser::add_line() {
  layout_->format == Format::matrix_market ? add_matrix_entry() : add_entry();
}

BlockTally BlockParser::parse(const Block& block) {
  layout_ = &block.file->layout;
  RecordCutter cutter(*layout_, false);
  cells_.assign(layout_->width, {});
  if (layout_->format == Format::netflix) cells_.emplace_back(block.item);
  cells_.insert(cells_.end(), block.file->values.begin(), block.file->values.end());
  const std::span own_cells = std::span(cells_).first(layout_->width);
  const bool may_be_plain = layout_->width > 1 && !layout_->separator.empty();
  tally_ = {};
  const std::size_t size_before = batch_.entries.size();

  const std::string_view text = block.text();
  const char* const text_end = text.data() + text.size();
  for (const char* line = text.data(); line < text_end;) {
    const Count offset = block.offset + (line - text.data());
    const char* end =
        may_be_plain ? split_plain_line(line, layout_->separator, own_cells) : nullptr;
    try {
      if (end != nullptr && std::cmp_less_equal(end - line, max_line_bytes) &&
          std::string_view(line, end) != layout_->header) {
        add_line();
      } else {
        end = line + cutter.record_at({line, text_end}, offset).size();
        parse_record(cutter, without_mark({line, end}), offset);
      }
    } catch (const Error& error) {
      tally_.add_bad({.place = offset, .cause = error.what()});
      if (tally_.bad > options_.rules.most_bad_lines) break;
    }
    line = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
  }
  tally_.kept = batch_.entries.size() - size_before;
  return tally_;
}

void BlockParser::parse_record(RecordCutter& cutter, std::string_view record, Count offset) {
  if (record != layout_->header && cutter.is_comment(record)) {
    ++tally_.comments;
    return;
  }
  if (layout_->format == Format::netflix && !netflix_item(record).empty()) {
    // Skipping the line would give its ratings to the item before.
    if (record.find('\0') != record.npos) throw BadLine(offset, "the item id contains a NUL byte");
    cells_[layout_->width] = netflix_item(record);
    return;
  }
  const Cells cells = cutter.cut(record);
  if (cells.empty()) return;
  if (layout_->format == Format::adjacency) {
    cells_[0] = cells[0];
    for (const std::string_view item : cells.subspan(1)) {
      cells_[1] = item;
      if (!item.empty()) add_entry();
    }
    return;
  }
  for (std::size_t i = 0; i < layout_->width; ++i) cells_[i] = i < cells.size() ? cells[i] : "";
  // Only quotes and escapes can put a line break into an id.
  const bool may_have_breaks =
      layout_->format == Format::json_lines || first_line(record) != record;
  for (const Side side : both_sides) {
    if (may_have_breaks && options_.wants(side))
      check_id(cell(role_of(side)), side, options_.rules);
  }
  add_line();
}

void BlockParser::finish(RatingBatch& batch) {
  for (const Side side : both_sides) batch_.ids[side] = ids_[side].take();
  if (!batch_.times.empty()) batch_.times.resize(batch_.entries.size(), NAN);
  std::swap(batch, batch_);
  batch_.entries.clear();
  batch_.times.clear();
}

}  // namespace rankfold::text
