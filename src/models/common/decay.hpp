#pragma once

#include <cmath>
#include <optional>

#include "core/option_reader.hpp"
#include "data/rating_summary.hpp"

namespace rankfold {

/// In seconds, if older ratings are to count less.
std::optional<double> read_half_life(OptionReader& reader);

/// How much a rating counts: half as much for each half-life before the latest in training.
class Decay {
 public:
  Decay(std::optional<double> half_life, const RatingSummary& data)
      : rate_(half_life ? 1 / *half_life : 0), latest_(data.times.present) {}

  explicit operator bool() const { return rate_ > 0; }

  /// A later time, or none, counts as the latest. No rating vanishes altogether.
  [[nodiscard]] float of(double time) const {
    return time < latest_ ? std::exp2(static_cast<float>(std::max((time - latest_) * rate_, -20.0)))
                          : 1;
  }

 private:
  double rate_;
  double latest_;
};

}  // namespace rankfold
