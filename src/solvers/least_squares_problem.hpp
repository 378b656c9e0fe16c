#pragma once

#include "solvers/penalty.hpp"
#include "solvers/row_solver.hpp"

namespace rankfold {

/// What each row of a half-sweep minimises. With the scores s_j = u · v_j + b:
///
///     constant + Σ (w_j s_j² − 2 t_j s_j) + uᵀ G u + ridge · (|u|² + b²)
struct LeastSquaresProblem {
  std::size_t k;
  /// Writes a block's t_j, and returns its share of the constant.
  std::function<float(const RatingRun&, const Block&, float*)> targets;
  /// Writes a block's w_j. Without it they are all one.
  std::function<void(const RatingRun&, const Block&, float*)> weights{};
  /// G as a whole kernels::Square, or null for zero.
  const float* gram = nullptr;
  Penalty penalty;
  bool has_bias = false;

  /// A block's w_j, written to `space`, or null for ones.
  const float* weights_of(const RatingRun& run, const Block& block, float* space) const {
    if (!weights) return nullptr;
    weights(run, block, space);
    return space;
  }

  /// Splits a row's objective into its penalty and the rest.
  [[nodiscard]] RowLoss loss(const Row& row, double objective) const {
    const float squares =
        kernels::dot(row.vector, row.vector, kernels::padded(k)) + row.extras[0] * row.extras[0];
    const double charge = double{penalty.ridge(row.ratings)} * squares;
    return {objective - charge, charge};
  }
};

}  // namespace rankfold
