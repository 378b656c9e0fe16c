#include "ingest/decode/cell_lists.hpp"

#include <cmath>

#include "core/error.hpp"
#include "ingest/sources/values.hpp"

namespace rankfold::ingest {
namespace {

/// How many numbers a list has, of which some have a point. Otherwise zero.
std::size_t embedding_width(std::string_view text, bool at_spaces) {
  if (!at_spaces &&
      (text.find('.') == text.npos || (!text.starts_with('[') && text.find('|') == text.npos)))
    return 0;
  std::vector<std::string_view> values;
  split_cell(text, values, at_spaces);
  return values.size() > 1 && std::ranges::all_of(values, is_number) ? values.size() : 0;
}

}  // namespace

void split_cell(std::string_view text, std::vector<std::string_view>& values, bool at_spaces) {
  const bool is_bracketed = text.starts_with('[') && text.ends_with(']');
  if (is_bracketed) text = trimmed(text.substr(1, text.size() - 2));
  const char* marks =
      text.find('|') != text.npos || (!is_bracketed && is_number(text)) ? "|" : ",;";
  // NumPy leaves out the commas.
  if (is_bracketed && text.find_first_not_of("0123456789+-.e \n") == text.npos) marks = " \n";
  if (at_spaces) marks = " ";
  values.clear();
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(marks), text.size());
    std::string_view value = trimmed(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (is_bracketed && value.size() > 1 && value.front() == value.back() &&
        (value.front() == '\'' || value.front() == '"'))
      value = value.substr(1, value.size() - 2);
    if (!value.empty()) values.push_back(value);
  }
}

void read_embedding(FrameColumn& column, Count rows, std::string_view name, Arena& arena) {
  const auto* views = std::get_if<std::span<const std::string_view>>(&column.values);
  const auto* strings = std::get_if<std::span<const std::string>>(&column.values);
  if (column.width != 1 || (views == nullptr && strings == nullptr)) return;
  const auto cell = [&](Count row) {
    const std::optional<std::size_t> at = cell_at(column, row);
    const std::string_view text =
        !at ? "" : trimmed(views != nullptr ? (*views)[*at] : (*strings)[*at]);
    return is_missing(text) ? "" : text;
  };
  const bool at_spaces = name.ends_with(":float_seq");
  std::size_t width = 0;
  int lead = 0;  // Of the lists of numbers over other cells.
  for (Count row = 0; row < rows; ++row) {
    const std::size_t own = embedding_width(cell(row), at_spaces);
    width = std::max(width, own);
    if (!cell(row).empty()) lead += own > 0 ? 1 : -1;
  }
  if (lead <= 0) return;
  const std::span<float> numbers = arena.make<float>(rows * width);
  std::vector<std::string_view> values;
  for (Count row = 0; row < rows; ++row) {
    split_cell(cell(row), values, at_spaces);
    if (values.empty()) values.resize(width);
    if (values.size() != width)
      refuse("{} has lists of {} and of {} numbers", shown(name), width, values.size());
    for (std::size_t i = 0; i < width; ++i)
      numbers[row * width + i] = static_cast<float>(to_number(values[i]).value_or(NAN));
  }
  column = {.values = std::span<const float>(numbers), .width = width};
}

}  // namespace rankfold::ingest
