#pragma once

#include <algorithm>
#include <cmath>

namespace rankfold {

/// How a row's penalty grows with its number of ratings.
enum class Weighting { count, sqrt, none };

/// A row is charged λ · w(n) · |row|².
struct Penalty {
  double lambda;
  Weighting weighting;

  [[nodiscard]] float ridge(std::size_t ratings) const {
    const auto n = static_cast<double>(ratings);
    const double w = weighting == Weighting::count  ? n
                     : weighting == Weighting::sqrt ? std::sqrt(n)
                                                    : 1;
    // Below the floor, rounding would decide the row; at the cap, every row is zero already.
    return static_cast<float>(std::clamp(lambda * w, 1e-6 * n, 1e10));
  }
};

}  // namespace rankfold
