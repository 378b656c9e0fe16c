#pragma once

// The smooth hinge of Rennie and Srebro: h(z) = 0 for z ≥ 1, (1 − z)²/2 for 0 < z < 1, and 1/2 − z
// for z ≤ 0. The conventions of rows.hpp hold, but `count` is a multiple of 16: a label of zero
// marks padding.

#include <cstddef>

#include "kernels/lane_sum.hpp"

namespace rankfold::kernels {

/// The terms |y_j| h(sign(y_j) s_j): a label's sign is its class and its size is its weight.
struct HingeTerms {
  const float* labels;
  float* scores;
  std::size_t count;
  std::size_t planes = 1;  ///< Each array has this many runs of `count`, back to back.
};

/// A function of one variable and its first two derivatives, at one point.
struct LinePoint {
  float value = 0;
  float slope = 0;
  float curvature = 0;
};

/// A LinePoint while it is summed.
struct LineSums {
  LaneSum value;
  LaneSum slope;
  LaneSum curvature;

  [[nodiscard]] LinePoint total() const {
    return {total_of(value), total_of(slope), total_of(curvature)};
  }
};

/// Adds the terms at the scores s_j + step · changes[j], as a function of the step. A rating's
/// terms in all planes go to one lane.
void add_hinge_line(HingeTerms terms, const float* changes, float step, LineSums& sums);

/// Stores each term's derivative by its score, and adds those of plane q to sums[q].
void hinge_slopes(HingeTerms terms, float* slopes, LaneSum* sums);

}  // namespace rankfold::kernels
