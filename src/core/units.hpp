#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// A finite number, or nothing.
std::optional<double> parse_number(std::string_view text);

/// A whole number such as "1000", "1e9", "480k", "10M" or "2B" (also "2G"), or nothing.
std::optional<Count> parse_count(std::string_view text);

/// Bytes from "4096", "512M", "1.5G" or "2GiB", in powers of 1024, or nothing.
std::optional<Count> parse_size(std::string_view text);

/// Seconds from "90s", "10m", "1h30m", "2d" or Slurm's "[days-]hours:minutes:seconds" and
/// "minutes:seconds", or nothing. A bare number is not a duration.
std::optional<double> parse_duration(std::string_view text);

std::string format_count(Count count);        ///< "1,000,209"
std::string format_size(double bytes);        ///< "1.5 GiB"
std::string format_duration(double seconds);  ///< "0.25 s", "3 min 20 s"

/// The nearest number with three significant digits.
double to_three_digits(double value);

/// The double that prints as briefly as this float does: 0.1, not 0.10000000149.
double shortest(float value);
std::vector<double> shortest(std::span<const float> values);

/// "1 rank", "1,024 ranks".
std::string plural(Count count, std::string_view noun);

/// The pieces of `text` between the separators, empty ones included.
std::vector<std::string> split(std::string_view text, char separator);

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace rankfold
