#pragma once

#include <cmath>
#include <vector>

#include "core/option_reader.hpp"
#include "data/rating_summary.hpp"

namespace rankfold {

/// The ordered values that an ordinal model predicts. A rating belongs to the nearest.
class Levels {
 public:
  explicit Levels(std::vector<float> values);

  /// Reads the option: empty, a number of levels, or the levels themselves.
  static std::vector<double> read_option(OptionReader& reader);

  /// The levels that the option asks for, or else the data's own. Refuses too many or too few.
  static Levels choose(const std::vector<double>& asked, const RatingSummary& data);

  [[nodiscard]] const std::vector<float>& values() const { return values_; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  float operator[](std::size_t level) const { return values_[level]; }

  /// cuts()[q] lies halfway from level q to the next: a rating above it is above level q.
  [[nodiscard]] const std::vector<float>& cuts() const { return cuts_; }

  /// A continuous score whose nearest level is `value`, and that rises with `margin`.
  [[nodiscard]] float score(float value, float margin) const {
    return value + reach_ * margin / (2 + std::abs(margin));
  }

 private:
  std::vector<float> values_;
  std::vector<float> cuts_;
  float reach_ = 0;
};

}  // namespace rankfold
