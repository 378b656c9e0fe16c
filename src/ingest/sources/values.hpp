#pragma once

// What a cell of text means as a number.

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace rankfold {

constexpr bool is_blank(char byte) { return byte == ' ' || byte == '\t'; }
constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

inline bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool is_utf8(std::string_view text);

/// A cell as a message shows it: in quotes, shortened, and escaped where it is not plain UTF-8.
std::string shown(std::string_view cell);

/// Whether a cell is empty, NA, NaN, null or the like.
bool is_missing(std::string_view cell);

/// Whether it is a word such as "Total".
bool is_total(std::string_view cell);

/// The number in a cell, with a decimal point or comma. It may be infinite.
std::optional<double> to_number(std::string_view cell);
std::optional<float> to_float(std::string_view cell);

inline bool is_number(std::string_view cell) { return to_number(cell).has_value(); }

/// Whether `mark` could be a thousands separator in a cell, as in "1,234".
bool may_group_thousands(std::string_view cell, char mark);

}  // namespace rankfold
