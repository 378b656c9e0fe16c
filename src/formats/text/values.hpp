#pragma once

// What a cell means as a rating or a time.

#include <optional>
#include <string_view>

namespace rankfold::text {

/// Whether a cell is empty, NA, NaN, null or the like.
bool is_missing(std::string_view cell);

/// The number in a cell, with a decimal point or comma. It may be infinite.
std::optional<float> to_number(std::string_view cell);

inline bool is_number(std::string_view cell) { return to_number(cell).has_value(); }

/// Whether `mark` could be a thousands separator in a cell, as in "1,234".
bool may_group_thousands(std::string_view cell, char mark);

/// A rating, or nothing if it is missing. Throws an Error with the cause if it is neither.
std::optional<float> parse_rating(std::string_view cell, bool decimal_comma);

/// A number as it stands, or an ISO 8601 date or date-time in seconds since 1970.
std::optional<double> to_time(std::string_view cell);

}  // namespace rankfold::text
