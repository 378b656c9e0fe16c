#pragma once

#include <cmath>
#include <optional>

#include "kernels/hinge.hpp"

namespace rankfold {

/// Looks for the step length that minimises data(step) + penalty(step), a convex function, by
/// Newton's method inside a bracket. Its caller evaluates the data terms.
class StepSearch {
 public:
  /// linear · step + quadratic · step² / 2
  struct Quadratic {
    float linear = 0;
    float quadratic = 0;
  };

  StepSearch() = default;

  /// With a `stretch` above one, it first tries that many times Newton's step, and takes that if it
  /// gains enough.
  explicit StepSearch(Quadratic penalty, float stretch = 1)
      : penalty_(penalty), stretch_(stretch) {}

  /// Takes the data terms at the step last asked for, which is zero at first. Returns the next step
  /// to evaluate, or nothing when best_step() is final.
  std::optional<float> next(const kernels::LinePoint& data);

  /// Zero if no step lowers the objective.
  [[nodiscard]] float best_step() const { return low_; }
  [[nodiscard]] float data_at_best() const { return data_at_low_; }

 private:
  Quadratic penalty_;
  float stretch_ = 1;
  kernels::LinePoint start_;
  float step_ = 0;
  float low_ = 0;  ///< The objective is no higher here than at zero.
  float high_ = INFINITY;
  float data_at_low_ = 0;
  int round_ = 0;
};

}  // namespace rankfold
