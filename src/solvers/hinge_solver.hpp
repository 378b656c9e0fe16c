#pragma once

#include <functional>

#include "kernels/hinge.hpp"
#include "solvers/penalty.hpp"
#include "solvers/row.hpp"

namespace rankfold {

/// What each row of a max-margin half-sweep minimises. A rating j has a term in each plane q:
///
///     Σ |y_qj| h( sign(y_qj) (u · v_j + base_qj + b_q) ) + ridge/2 · |u|² + bias_ridge/2 · |b|²
///
/// The biases b are the row's first extras.
struct HingeProblem {
  /// Writes a block's labels y and bases for one plane. The ratings are given.
  std::function<void(const Block&, const float* ratings, std::size_t plane, float* labels,
                     float* bases)>
      terms;
  std::size_t planes;
  std::size_t biases;  ///< None, one that all planes share, or one for each.
  Penalty penalty;
  float bias_share = 1;  ///< bias_ridge over ridge.
};

/// Lowers the objective of rows, one after another, on one thread.
class HingeSolver {
 public:
  HingeSolver(const HingeProblem& problem, std::size_t k);

  /// Nonlinear conjugate gradients with a line search: it needs no step length and never raises
  /// the objective. Returns the loss afterwards.
  RowLoss descend(const Row& row, int steps);

  /// One step of the given length against the gradient. Returns the loss before it.
  RowLoss gradient_step(const Row& row, float length);

 private:
  /// A vector, then the biases, each padded.
  using Point = Buffer<float>;

  void load(const Row& row);
  void take_gradient(const Row& row);
  void project_direction(const Row& row);
  float search_line(const Row& row);
  void move(const Row& row, const Point& direction, float length) const;
  RowLoss loss(const Row& row);

  [[nodiscard]] kernels::HingeTerms all_terms() {
    return {labels_.data(), scores_.data(), scores_.size()};
  }
  [[nodiscard]] std::size_t bias_of(std::size_t plane) const {
    return std::min(plane, problem_.biases - 1);
  }

  const HingeProblem& problem_;
  std::size_t k_;
  std::size_t stride_;
  std::size_t width_ = 0;  ///< The padded number of ratings: the length of a plane.
  float ridge_ = 0;
  float bias_ridge_ = 0;
  Buffer<float> ratings_{block_length};
  Buffer<float> labels_;
  Buffer<float> scores_;
  Buffer<float> changes_;  ///< The scores' slopes or their changes along the direction, by turns.
  Point gradient_;
  Point scaled_;  ///< The preconditioned gradient.
  Point direction_;
};

}  // namespace rankfold
