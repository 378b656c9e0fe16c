#pragma once

// The smooth hinge of Rennie and Srebro: h(z) = 0 for z ≥ 1, (1 − z)²/2 for 0 < z < 1, and 1/2 − z
// for z ≤ 0. The conventions of rows.hpp hold, but `count` is a multiple of 16: a label of zero
// marks padding.

#include <cstddef>

namespace rankfold::kernels {

/// The terms |y_j| h(sign(y_j) s_j): a label's sign is its class and its size is its weight.
struct HingeTerms {
  const float* labels;
  float* scores;
  std::size_t count;
};

/// A function of one variable and its first two derivatives, at one point.
struct LinePoint {
  float value = 0;
  float slope = 0;
  float curvature = 0;
};

/// The sum of the terms at the scores s_j + step · changes[j], as a function of the step.
LinePoint hinge_along(HingeTerms terms, const float* changes, float step);

/// Stores each term's derivative by its score, and returns their sum.
float hinge_slopes(HingeTerms terms, float* slopes);

}  // namespace rankfold::kernels
