#pragma once

#include <algorithm>
#include <cmath>

namespace rankfold {

/// How a row's penalty grows with its number of ratings.
enum class Weighting { count, sqrt, none };

/// A row with n ratings is charged λ · n^exponent · |row|².
struct Penalty {
  double lambda = 0;
  double exponent = 0;

  Penalty() = default;
  Penalty(double coefficient, double power) : lambda(coefficient), exponent(power) {}
  Penalty(double coefficient, Weighting weighting)
      : lambda(coefficient),
        exponent(weighting == Weighting::count  ? 1
                 : weighting == Weighting::sqrt ? 0.5
                                                : 0) {}

  [[nodiscard]] float ridge(double n) const {
    const double w = exponent == 1     ? n
                     : exponent == 0.5 ? std::sqrt(n)
                     : exponent == 0   ? 1
                                       : std::pow(n, exponent);
    // Below the floor, rounding would decide the row; at the cap, every row is zero already.
    return static_cast<float>(std::clamp(lambda * w, 1e-6 * n, 1e10));
  }
};

}  // namespace rankfold
