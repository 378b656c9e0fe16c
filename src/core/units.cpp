#include "core/units.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <cmath>

namespace rankfold {
namespace {

/// A number with an optional suffix k, m, g or t, which multiplies it by a power of `base`.
std::optional<double> parse_scaled(std::string text, double base) {
  double scale = 1;
  const auto power = text.empty() ? std::string::npos : std::string_view("kmgt").find(text.back());
  if (power != std::string::npos) {
    scale = std::pow(base, static_cast<double>(power + 1));
    text.pop_back();
  }
  const auto number = parse_number(text);
  if (!number || *number < 0 || *number * scale >= 0x1p63) return std::nullopt;
  return *number * scale;
}

std::optional<double> parse_clock(const std::string& text) {
  const std::vector<std::string> fields = absl::StrSplit(text, absl::ByAnyChar("-:"));
  constexpr std::array seconds_in{1, 60, 3600, 86400};
  const bool has_days = text.find('-') != std::string::npos;
  if (fields.size() > seconds_in.size() || has_days != (fields.size() == 4)) return std::nullopt;
  double seconds = 0;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto number = parse_number(fields[fields.size() - 1 - i]);
    if (!number) return std::nullopt;
    seconds += *number * seconds_in[i];
  }
  return seconds;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  if (!absl::SimpleAtod(std::string(text), &number) || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::optional<Count> parse_count(std::string_view text) {
  std::string lower = absl::AsciiStrToLower(std::string(text));
  if (Count exact = 0; absl::SimpleAtoi(lower, &exact)) return exact;
  if (lower.ends_with('b')) lower.back() = 'g';
  const auto number = parse_scaled(lower, 1000);
  if (!number || std::abs(*number - std::round(*number)) > 1e-4) return std::nullopt;
  return static_cast<Count>(std::round(*number));
}

std::optional<Count> parse_size(std::string_view text) {
  std::string lower = absl::AsciiStrToLower(std::string(text));
  if (lower.ends_with('b')) lower.resize(lower.size() - (lower.ends_with("ib") ? 2 : 1));
  const auto number = parse_scaled(lower, 1024);
  if (!number) return std::nullopt;
  return static_cast<Count>(*number);
}

std::optional<double> parse_duration(std::string_view text) {
  const std::string copy(text);
  if (copy.find(':') != std::string::npos) return parse_clock(copy);
  if (copy.ends_with('d')) {
    const auto days = parse_number(text.substr(0, text.size() - 1));
    return days && *days >= 0 ? std::optional(*days * 86400) : std::nullopt;
  }
  absl::Duration duration;
  if (parse_number(text) || !absl::ParseDuration(copy, &duration)) return std::nullopt;
  const double seconds = absl::ToDoubleSeconds(duration);
  return seconds >= 0 ? std::optional(seconds) : std::nullopt;
}

std::string format_count(Count count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_size(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit > 0 && bytes < 100 ? 1 : 0, units[unit]);
}

std::string format_duration(double seconds) {
  if (seconds < 60) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
  const auto whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

double to_three_digits(double value) {
  return parse_number(fmt::format("{:.3g}", value)).value_or(value);
}

double shortest(float value) { return parse_number(fmt::format("{}", value)).value_or(value); }

std::vector<double> shortest(std::span<const float> values) {
  std::vector<double> numbers;
  for (const float value : values) numbers.push_back(shortest(value));
  return numbers;
}

std::string plural(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::vector<std::string> split(std::string_view text, char separator) {
  return absl::StrSplit(std::string(text), separator);
}

}  // namespace rankfold
