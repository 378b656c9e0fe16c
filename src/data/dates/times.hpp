#pragma once

// A time is a number of seconds since 1970, in UTC.

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

namespace rankfold {

/// What a bare number means. From 1e11 on, which is the year 5138 in seconds and 1973 in
/// milliseconds, it counts milliseconds, from 1e14 microseconds and from 1e17 nanoseconds.
inline double to_seconds(double number) {
  if (number < 1e11) return number + 0.0;
  return number / (number < 1e14 ? 1e3 : number < 1e17 ? 1e6 : 1e9);
}

/// A date that can mean only one day, perhaps with a time of day, or nothing.
std::optional<double> parse_date(std::string_view text);

/// A date or a number, as an option gives one, or nothing. A date without a zone is in `zone`, such
/// as "Europe/Paris" or "+09:00", or else in UTC.
std::optional<double> parse_moment(std::string_view text, const std::string& zone = {});

/// A time within a year of 1970 is more likely a number of days or a position in a sequence.
inline bool is_bare_number(double seconds) { return std::abs(seconds) < 365 * 86400.0; }

/// Such as "2024-01-31" or "2024-01-31 09:30:00". A bare number stays one.
std::string format_time(double seconds);

}  // namespace rankfold
