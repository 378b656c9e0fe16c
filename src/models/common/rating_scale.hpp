#pragma once

#include <cmath>
#include <limits>

#include "data/rating_summary.hpp"

namespace rankfold {

/// Maps ratings to a scale of about one, so that defaults do not depend on their unit.
struct RatingScale {
  double offset;
  double unit;
  double lowest;
  double highest;

  /// Without `centred` the offset is zero.
  RatingScale(const RatingSummary& data, bool centred)
      : offset(centred ? data.mean : 0),
        unit(centred ? data.deviation : std::hypot(data.mean, data.deviation)),
        lowest(data.lowest),
        highest(data.highest) {
    if (unit < std::numeric_limits<float>::min()) unit = 1;
  }

  /// Standardises `count` ratings in place.
  void standardise(float* ratings, std::size_t count) const {
    const auto shift = static_cast<float>(offset);
    const auto factor = static_cast<float>(1 / unit);
    for (std::size_t j = 0; j < count; ++j) ratings[j] = (ratings[j] - shift) * factor;
  }

  [[nodiscard]] double rating(double score) const { return offset + unit * score; }
  [[nodiscard]] double within_scale(double value) const {
    return std::clamp(value, lowest, highest);
  }
};

}  // namespace rankfold
