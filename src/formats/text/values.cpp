#include "formats/text/values.hpp"

#include <absl/strings/match.h>
#include <fast_float/fast_float.h>

#include <array>
#include <cmath>

#include "core/error.hpp"
#include "data/rating_batch.hpp"
#include "data/times.hpp"
#include "formats/text/cells.hpp"
#include "formats/text/lines.hpp"

namespace rankfold::text {
namespace {

template <class Number>
std::optional<Number> parse(std::string_view cell) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  const char* const begin = cell.data();
  const char* const end = begin + cell.size();
  const char mark = std::ranges::find(cell, ',') == cell.end() ? '.' : ',';
  Number number = 0;
  const auto result = fast_float::from_chars_advanced(
      begin, end, number, fast_float::parse_options(fast_float::chars_format::general, mark));
  if (result.ec == std::errc::invalid_argument || result.ptr != end || std::isnan(number))
    return {};
  return number;
}

}  // namespace

bool is_missing(std::string_view cell) {
  constexpr std::array words{"", "NA", "NaN", "null", "None", "N/A", "#N/A", "<NA>", "\\N"};
  return std::ranges::any_of(words, [&](const char* word) {
    return absl::EqualsIgnoreCase({cell.data(), cell.size()}, word);
  });
}

std::optional<float> to_number(std::string_view cell) { return parse<float>(cell); }

bool may_group_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.size() < 5 || cell.size() > 7 || cell.starts_with('0')) return false;
  const std::size_t at = cell.size() - 4;
  return cell[at] == mark && is_digits(cell.substr(0, at)) && is_digits(cell.substr(at + 1));
}

std::optional<float> parse_rating(std::string_view cell, bool decimal_comma) {
  cell = trimmed(cell);
  const std::optional<float> number = to_number(cell);
  if (!number) {
    if (is_missing(cell)) return {};
    const bool grouped = std::ranges::any_of(cell, is_digit) &&
                         cell.find_first_not_of("0123456789+-.,' ") == std::string_view::npos &&
                         cell.find_first_of(",' ") != std::string_view::npos;
    refuse("rating {} is not a number{}", shown(cell),
           grouped ? "; write it without thousands separators" : "");
  }
  if (std::abs(*number) > max_rating) {
    refuse("rating {} is infinite or too large; the limit is 1e30", shown(cell));
  }
  if (may_group_thousands(cell, decimal_comma ? '.' : ',')) {
    refuse("rating {} is ambiguous; write decimals with a point, and no thousands separators",
           shown(cell));
  }
  return *number + 0.0F;  // Turns -0 into 0.
}

std::optional<double> to_time(std::string_view cell) {
  const std::optional<double> number = parse<double>(cell);
  if (!number) return parse_date(cell);
  return std::isfinite(*number) ? std::optional(to_seconds(*number)) : std::nullopt;
}

}  // namespace rankfold::text
