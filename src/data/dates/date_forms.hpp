#pragma once

// Dates as people and programs write them, each perhaps with a time of day and a zone. Results are
// seconds since 1970. Names of months and days are English, whatever the locale.

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace rankfold {

struct WrittenDate {
  double seconds;  ///< As if in UTC, where it has no zone.
  bool has_zone;
};

/// One that can mean only one day, such as 2024-01-31, 31-Jan-2024 or Jan 31, 2024 9:30 PM.
std::optional<WrittenDate> read_date(std::string_view text);

/// One in a format of strptime(), which may leave out the time of day.
std::optional<WrittenDate> read_date(std::string_view text, const std::string& format);

/// How to take three numbers such as 01/02/2024 or 01-02-03, which do not tell by themselves.
enum class DateOrder { day_first, month_first, year_first };

inline constexpr std::array all_date_orders{DateOrder::day_first, DateOrder::month_first,
                                            DateOrder::year_first};

/// The format of such a date in one order; empty if the text does not start as they do.
std::string format_in_order(std::string_view text, DateOrder order);

/// The order of the numbers in a format, if it has them.
std::optional<DateOrder> order_of(std::string_view format);

}  // namespace rankfold
