#include "ingest/cell_lists.hpp"

#include <cmath>

#include "core/error.hpp"
#include "ingest/columns/values.hpp"

namespace rankfold {
namespace {

/// How many numbers a list has, of which some have a point. Otherwise zero.
std::size_t embedding_width(std::string_view text) {
  if (text.find('.') == text.npos || (!text.starts_with('[') && text.find('|') == text.npos))
    return 0;
  std::vector<std::string_view> values;
  split_cell(text, values);
  return values.size() > 1 && std::ranges::all_of(values, is_number) ? values.size() : 0;
}

template <class Text>
void read_embedding(FeatureColumn& column, std::span<const Text> cells,
                    std::deque<std::vector<float>>& storage) {
  std::size_t width = 0;
  int lead = 0;  // Of the lists of numbers over other cells.
  for (const std::string_view cell : cells) {
    const std::size_t own = embedding_width(trimmed(cell));
    width = std::max(width, own);
    if (!is_missing(trimmed(cell))) lead += own > 0 ? 1 : -1;
  }
  if (lead <= 0) return;
  std::vector<float>& numbers = storage.emplace_back();
  std::vector<std::string_view> values;
  for (const std::string_view cell : cells) {
    split_cell(is_missing(trimmed(cell)) ? "" : trimmed(cell), values);
    if (values.empty()) values.resize(width);
    if (values.size() != width) {
      refuse("{} has lists of {} and of {} numbers", shown(column.name), width, values.size());
    }
    for (const std::string_view value : values)
      numbers.push_back(static_cast<float>(to_number(value).value_or(NAN)));
  }
  column = {column.name, std::span<const float>(numbers), width};
}

}  // namespace

void split_cell(std::string_view text, std::vector<std::string_view>& values) {
  const bool is_bracketed = text.starts_with('[') && text.ends_with(']');
  if (is_bracketed) text = trimmed(text.substr(1, text.size() - 2));
  const char* marks =
      text.find('|') != text.npos || (!is_bracketed && is_number(text)) ? "|" : ",;";
  // NumPy leaves out the commas.
  if (is_bracketed && text.find_first_not_of("0123456789+-.e \n") == text.npos) marks = " \n";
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

FeatureColumns with_embeddings(FeatureColumns table, std::deque<std::vector<float>>& storage) {
  for (FeatureColumn& column : table.columns) {
    if (column.width > 1) continue;
    std::visit(
        [&]<class Value>(std::span<const Value> cells) {
          if constexpr (!std::is_arithmetic_v<Value>) read_embedding(column, cells, storage);
        },
        FeatureColumn(column).values);
  }
  return table;
}

}  // namespace rankfold
