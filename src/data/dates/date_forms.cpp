#include "data/dates/date_forms.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <clocale>
#include <ctime>

namespace rankfold {
namespace {

constexpr std::array date_formats{
    "%Y-%m-%d",          "%Y/%m/%d",           "%Y.%m.%d",       "%d %b %Y",      "%d-%b-%Y",
    "%d/%b/%Y",          "%d. %b %Y",          "%b %d, %Y",      "%b %d %Y",      "%b-%d-%Y",
    "%Y-%b-%d",          "%d-%b-%y",           "%a, %d %b %Y",   "%a, %b %d, %Y", "%a %b %d %Y",
    "%a %b %d %T %z %Y", "%a %b %d %T UTC %Y", "%a %b %d %T %Y", "%Y%m%dT%H%M%S"};

constexpr std::array clock_formats{"%H:%M:%S", "%H:%M", "%H.%M.%S"};

/// What is left of a text, and what has been read of it.
struct Cursor {
  const char* rest;
  std::tm parts{.tm_mday = 1, .tm_year = 70};

  bool take(const char* format) {
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    std::tm read = parts;
    const char* end = strptime_l(rest, format, &read, plain);
    if (end == nullptr || absl::ascii_isdigit(*end)) return false;
    parts = read;
    rest = end;
    return true;
  }

  bool take_word(std::string_view word) {
    const char* start = rest + (*rest == ' ' ? 1 : 0);
    if (!absl::StartsWithIgnoreCase(start, {word.data(), word.size()})) return false;
    rest = start + word.size();
    return true;
  }

  double take_fraction() {
    double fraction = 0;
    if (*rest != '.' && *rest != ',') return 0;
    std::string digits = ".";
    while (absl::ascii_isdigit(*++rest)) digits += *rest;
    std::from_chars(digits.data(), digits.data() + digits.size(), fraction);
    return fraction;
  }
};

/// `text` ends with a NUL.
std::optional<WrittenDate> read_in_format(const char* text, const char* format) {
  Cursor cursor{text};
  std::tm& parts = cursor.parts;
  // %Y takes any number of digits, and would read 01-02-03 as a day in the year 1.
  if (!cursor.take(format) || parts.tm_year < 1000 - 1900) return {};
  for (const char* joint : {"T", ",", ":", "at"}) {
    if (cursor.take_word(joint)) break;
  }
  for (const char* clock : clock_formats) {
    if (cursor.take(clock)) break;
  }
  const double fraction = cursor.take_fraction();
  if (const bool is_late = cursor.take_word("PM"); is_late || cursor.take_word("AM")) {
    if (parts.tm_hour > 12) return {};
    parts.tm_hour = parts.tm_hour % 12 + (is_late ? 12 : 0);
  }
  const bool is_named = cursor.take_word("UTC") || cursor.take_word("GMT");
  const bool has_zone = cursor.take("%z") || is_named || absl::StrContains(format, "%z");
  // JavaScript adds the zone's name.
  if (*cursor.rest != 0 && !(has_zone && cursor.take_word("("))) return {};

  const std::chrono::year_month_day date(std::chrono::year(parts.tm_year + 1900),
                                         std::chrono::month(parts.tm_mon + 1),
                                         std::chrono::day(parts.tm_mday));
  if (!date.ok()) return {};
  const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  const std::int64_t seconds =
      ((days * 24 + parts.tm_hour) * 60 + parts.tm_min) * 60 + parts.tm_sec - parts.tm_gmtoff;
  return WrittenDate{static_cast<double>(seconds) + fraction, has_zone};
}

constexpr std::size_t longest_date = 79;

std::array<char, longest_date + 1> with_nul(std::string_view text) {
  std::array<char, longest_date + 1> copy{};
  if (text.size() <= longest_date && text.find('\0') == text.npos)
    std::ranges::copy(text, copy.data());
  return copy;
}

}  // namespace

std::optional<WrittenDate> read_date(std::string_view text) {
  // Any cell of a table of features may be asked about.
  if (text.size() < 8 || std::ranges::count_if(text, absl::ascii_isdigit) < 3) return {};
  const auto copy = with_nul(text);
  for (const char* format : date_formats) {
    const bool starts_with_name = format[1] == 'a' || format[1] == 'b';
    if (starts_with_name == absl::ascii_isdigit(text[0])) continue;
    if (const auto date = read_in_format(copy.data(), format)) return date;
  }
  return {};
}

std::optional<WrittenDate> read_date(std::string_view text, const std::string& format) {
  if (text.empty() || format.empty()) return {};
  return read_in_format(with_nul(text).data(), format.c_str());
}

std::string format_in_order(std::string_view text, DateOrder order) {
  std::array<std::size_t, 3> digits{};
  char mark = 0;
  for (std::size_t field = 0; field < digits.size(); ++field) {
    digits[field] = std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
    if (field == 2) break;
    if (digits[field] - 1 >= 2 || digits[field] == text.size()) return {};
    if (field == 1 && text[digits[field]] != mark) return {};
    mark = text[digits[field]];
    text.remove_prefix(digits[field] + 1);
  }
  // 1.2.10 is a version, and nobody writes the year first without padding.
  const bool is_padded = digits == std::array<std::size_t, 3>{2, 2, 2};
  if ((mark != '/' && mark != '-' && mark != '.') || (digits[2] != 2 && digits[2] != 4) ||
      (!is_padded && (order == DateOrder::year_first || (mark == '.' && digits[2] == 2)))) {
    return {};
  }
  const char year = digits[2] == 4 ? 'Y' : 'y';
  if (order == DateOrder::year_first) return {'%', year, mark, '%', 'm', mark, '%', 'd'};
  if (order == DateOrder::day_first) return {'%', 'd', mark, '%', 'm', mark, '%', year};
  return {'%', 'm', mark, '%', 'd', mark, '%', year};
}

std::optional<DateOrder> order_of(std::string_view format) {
  const std::size_t day = format.find("%d");
  const std::size_t month = format.find("%m");
  if (day == format.npos || month == format.npos) return {};
  if (format.find("%y") < std::min(day, month)) return DateOrder::year_first;
  return day < month ? DateOrder::day_first : DateOrder::month_first;
}

}  // namespace rankfold
