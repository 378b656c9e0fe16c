#include "solvers/step_search.hpp"

namespace rankfold {

std::optional<float> StepSearch::next(const kernels::LinePoint& data) {
  constexpr int most_rounds = 24;
  const auto [linear, quadratic] = penalty_;
  const kernels::LinePoint point{data.value + step_ * (linear + step_ * quadratic / 2),
                                 data.slope + linear + step_ * quadratic,
                                 data.curvature + quadratic};
  if (round_ == 0) start_ = point;

  // Near the optimum, rounding hides the change in value, and only the slope can be trusted.
  const bool is_no_worse = point.slope <= 0 || point.value <= start_.value * (1 + 0x1p-22F);
  const bool goes_down = start_.slope < 0;
  const bool is_flat = is_no_worse && std::abs(point.slope) <= -0.1F * start_.slope;
  const bool stretch_gains =
      round_ == 1 && stretch_ > 1 && point.value < start_.value + 0.02F * step_ * start_.slope;
  const bool is_done = !goes_down || is_flat || stretch_gains;
  if (is_done || point.slope < 0) {
    low_ = step_;
    data_at_low_ = data.value;
  } else {
    high_ = step_;
  }
  if (is_done || round_++ == most_rounds) return std::nullopt;

  step_ -= (round_ == 1 ? stretch_ : 1) * point.slope / point.curvature;
  const bool is_inside = step_ > low_ && step_ < high_;
  if (!is_inside) step_ = high_ < INFINITY ? (low_ + high_) / 2 : 2 * low_ + 1;
  return step_;
}

}  // namespace rankfold
