#include "data/dates/times.hpp"
#include "core/error.hpp"
#include "core/units.hpp"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "data/dates/date_forms.hpp"

namespace rankfold {
namespace {

constexpr double seconds_per_day = 86400;

/// The number that some digits of `text` spell, or a negative one.
int digits_at(std::string_view text, std::size_t first, std::size_t count) {
  int number = 0;
  for (const char digit : text.substr(first, count)) {
    if (!absl::ascii_isdigit(digit)) return -1;
    number = 10 * number + (digit - '0');
  }
  return number;
}

/// Whole seconds in UTC, as nearly all files have them, at a tenth of strptime()'s cost.
std::optional<double> parse_plain_date(std::string_view text) {
  if (text.size() == 20 && text.back() == 'Z') text.remove_suffix(1);
  if (text.ends_with(" UTC") && text.size() == 23) text.remove_suffix(4);
  const std::chrono::year_month_day date(std::chrono::year(digits_at(text, 0, 4)),
                                         std::chrono::month(digits_at(text, 5, 2)),
                                         std::chrono::day(digits_at(text, 8, 2)));
  if (text[7] != text[4] || !date.ok()) return {};
  const auto days = static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
  if (text.size() == 10) return days * seconds_per_day;
  if (text.size() != 19 || (text[10] != ' ' && text[10] != 'T')) return {};
  const int hour = digits_at(text, 11, 2);
  const int minute = digits_at(text, 14, 2);
  const int second = digits_at(text, 17, 2);
  if (text[13] != ':' || text[16] != ':' || std::min({hour, minute, second}) < 0 || hour > 23 ||
      std::max(minute, second) > 59) {
    return {};
  }
  return days * seconds_per_day + hour * 3600 + minute * 60 + second;
}

}  // namespace

std::optional<double> parse_date(std::string_view text) {
  if (text.size() >= 10 && text[4] == '-' && digits_at(text, 0, 4) >= 1000) {
    if (const auto plain = parse_plain_date(text)) return plain;
  }
  const std::optional<WrittenDate> date = read_date(text);
  return date ? std::optional(date->seconds) : std::nullopt;
}

std::optional<double> parse_moment(std::string_view text, const std::string& zone) {
  if (const std::optional<double> number = parse_number(text)) return to_seconds(*number);
  const std::optional<WrittenDate> date = read_date(text);
  if (!date) return {};
  if (date->has_zone || zone.empty()) return date->seconds;
  if (const auto offset = read_date("1970-01-01 00:00" + zone))
    return date->seconds + offset->seconds;
  absl::TimeZone rules;
  if (!absl::LoadTimeZone(zone, &rules))
    refuse("the time zone {} is unknown here; give {} an offset, such as +01:00", zone, text);
  const double whole = std::floor(date->seconds);
  const absl::CivilSecond local = absl::CivilSecond(1970) + static_cast<std::int64_t>(whole);
  return static_cast<double>(absl::ToUnixSeconds(absl::FromCivil(local, rules))) + date->seconds -
         whole;
}

std::string format_time(double seconds) {
  if (is_bare_number(seconds) || std::abs(seconds) >= 1e11) return fmt::format("{}", seconds);
  return absl::FormatTime(
      std::fmod(seconds, seconds_per_day) == 0 ? "%Y-%m-%d" : "%Y-%m-%d %H:%M:%S",
      absl::UnixEpoch() + absl::Seconds(seconds), absl::UTCTimeZone());
}

}  // namespace rankfold
