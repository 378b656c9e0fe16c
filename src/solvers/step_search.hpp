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
  explicit StepSearch(Quadratic penalty) : penalty_(penalty) {}

  /// Takes the data terms at the step last asked for, which is zero at first. Returns the next step
  /// to evaluate, or nothing when best_step() is final.
  std::optional<float> next(const kernels::LinePoint& data);

  /// Zero if no step lowers the objective.
  [[nodiscard]] float best_step() const { return low_; }
  [[nodiscard]] float data_at_best() const { return data_at_low_; }

 private:
  Quadratic penalty_;
  kernels::LinePoint start_;
  float step_ = 0;
  float low_ = 0;  ///< The objective falls all the way from zero to here.
  float high_ = INFINITY;
  float data_at_low_ = 0;
  int round_ = 0;
};

}  // namespace rankfold
