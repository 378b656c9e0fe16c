#pragma once

#include "solvers/penalty.hpp"
#include "solvers/point.hpp"
#include "solvers/row_solver.hpp"

namespace rankfold {

/// A penalty of its own for each coordinate of a row x with n ratings:
///
///     Σ weight_d (x_d − m_d)² + n doubt_d x_d²
///
/// The doubt is the neighbours' variance, so its terms count as data and not as penalty.
struct DiagonalPrior {
  Point weight;
  Point doubt;
  Point curvature;  ///< What a rating adds to the system's diagonal on average, its doubt included.
  Point mean;       ///< m is this,
  const FactorTable& shifts;  ///< plus the row's own shift.
};

/// What each row of a half-sweep minimises. With the scores s_j = u · v_j + b:
///
///     Σ (w_j s_j² − 2 t_j s_j + q_j) + uᵀ G u + ridge · (|u|² + b²)
struct LeastSquaresProblem {
  std::size_t k;
  /// Writes a block's t_j and q_j.
  std::function<void(const RatingRun&, const Block&, float* targets, float* constants)> targets;
  /// Writes a block's w_j. Without it they are all one.
  std::function<void(const RatingRun&, const Block&, float*)> weights{};
  /// G as a whole kernels::Square, or null for zero.
  const float* gram = nullptr;
  Penalty penalty{};
  const DiagonalPrior* prior = nullptr;  ///< If there is one, it takes the place of the ridge.
  bool has_bias = false;
};

/// Room for the terms of one block.
class BlockTerms {
 public:
  explicit BlockTerms(const LeastSquaresProblem& problem) : problem_(problem) {}

  /// Only the weights, which is all that the matrix depends on.
  kernels::Terms weights(const RatingRun& run, const Block& block) {
    if (!problem_.weights) return {};
    problem_.weights(run, block, weights_.data());
    return {weights_.data()};
  }

  kernels::Terms all(const RatingRun& run, const Block& block) {
    problem_.targets(run, block, targets_.data(), constants_.data());
    return {weights(run, block).weights, targets_.data(), constants_.data()};
  }

 private:
  const LeastSquaresProblem& problem_;
  Buffer<float> weights_{block_length};
  Buffer<float> targets_{block_length};
  Buffer<float> constants_{block_length};
};

}  // namespace rankfold
