#include "models/common/levels.hpp"

#include <numeric>

#include "core/error.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

Levels::Levels(std::vector<float> values) : values_(std::move(values)) {
  float least_gap = INFINITY;
  for (std::size_t q = 0; q + 1 < values_.size(); ++q) {
    cuts_.push_back(std::midpoint(values_[q], values_[q + 1]));
    least_gap = std::min(least_gap, values_[q + 1] - values_[q]);
  }
  reach_ = 0.499F * least_gap;
}

std::vector<double> Levels::read_option(OptionReader& reader) {
  std::vector<double> asked = reader.list(option::levels);
  const double count = asked.size() == 1 ? asked[0] : static_cast<double>(asked.size());
  if (!asked.empty() && (count < 2 || count > max_levels || count != std::floor(count) ||
                         std::ranges::adjacent_find(asked, std::greater_equal()) != asked.end())) {
    refuse("{} takes a number of levels from 2 to {}, or that many values in ascending order",
           option::levels, max_levels);
  }
  return asked;
}

Levels Levels::choose(const std::vector<double>& asked, const RatingSummary& data) {
  if (asked.size() > 1) return Levels({asked.begin(), asked.end()});
  if (data.lowest == data.highest) {
    refuse("every rating is {}, and this model needs at least two levels; for clicks use {}",
           data.lowest, option::model("implicit"));
  }
  if (asked.empty()) {
    if (data.is_ordinal()) return Levels(data.levels);
    refuse("the ratings take more than {} distinct values; bin them with {}, such as {}, or use {}",
           max_levels, option::levels, option::levels(5), option::model("als"));
  }
  std::vector<float> even(static_cast<std::size_t>(asked[0]));
  for (std::size_t q = 0; q < even.size(); ++q) {
    even[q] = static_cast<float>(
        std::lerp(data.lowest, data.highest, static_cast<double>(q) / (asked[0] - 1)));
  }
  return Levels(even);
}

}  // namespace rankfold
