#include "models/common/levels.hpp"

#include <numeric>

#include "core/error.hpp"

namespace rankfold {

Levels::Levels(std::vector<float> values) : values_(std::move(values)) {
  float least_gap = INFINITY;
  for (std::size_t q = 0; q + 1 < values_.size(); ++q) {
    cuts_.push_back(std::midpoint(values_[q], values_[q + 1]));
    least_gap = std::min(least_gap, values_[q + 1] - values_[q]);
  }
  reach_ = 0.499F * least_gap;
}

std::vector<double> Levels::read_option(SettingsReader& settings) {
  std::vector<double> option = settings.numbers("levels", -1e30, 1e30);
  const double count = option.size() == 1 ? option[0] : static_cast<double>(option.size());
  if (!option.empty() &&
      (count < 2 || count > max_levels || count != std::floor(count) ||
       std::ranges::adjacent_find(option, std::greater_equal()) != option.end())) {
    refuse("--levels takes a number of levels from 2 to {}, or that many values in ascending order",
           max_levels);
  }
  return option;
}

Levels Levels::choose(const std::vector<double>& option, const RatingSummary& data) {
  if (option.size() > 1) return Levels({option.begin(), option.end()});
  if (data.lowest == data.highest) {
    refuse(
        "every rating is {}, and this model needs at least two levels; for clicks use --model "
        "implicit",
        data.lowest);
  }
  if (option.empty()) {
    if (data.is_ordinal()) return Levels(data.levels);
    refuse(
        "the ratings take more than {} distinct values; bin them with --levels, such as --levels "
        "5, or use --model als",
        max_levels);
  }
  std::vector<float> even(static_cast<std::size_t>(option[0]));
  for (std::size_t q = 0; q < even.size(); ++q) {
    even[q] = static_cast<float>(
        std::lerp(data.lowest, data.highest, static_cast<double>(q) / (option[0] - 1)));
  }
  return Levels(even);
}

}  // namespace rankfold
