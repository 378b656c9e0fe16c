#pragma once

#include "solvers/least_squares_problem.hpp"
#include "solvers/normal_equations.hpp"

namespace rankfold {

/// The part of a LeastSquaresProblem that no rating contributes, for one row at a time:
///
///     xᵀ (G + diag(ridge)) x − 2 pullᵀ x + constant
///
/// An object is working space for one thread.
class RowPenalty {
 public:
  explicit RowPenalty(const LeastSquaresProblem& problem) : problem_(problem) {}

  /// (G + diag(ridge)) p
  const Point& times(const Row& row, const Point& p);

  /// Adds the pull to `residual`, and returns constant − 2 pullᵀ x.
  double add_pull(const Row& row, const Point& x, Point& residual);

  /// The residual over an estimate of the system's diagonal, where the problem has one, and else
  /// the residual itself.
  const Point& precondition(const Row& row, Point& residual);

  /// Adds all but G to a row's equations, and returns the constant.
  double add_to(const Row& row, NormalEquations& equations);

  /// Splits a row's objective into its penalty and the rest.
  RowLoss loss(const Row& row, double objective);

 private:
  /// Sets centre_ to the row's prior mean.
  const Point& centre(const Row& row);

  /// The same, and sets result_ to the pull.
  const Point& pull(const Row& row);

  const LeastSquaresProblem& problem_;
  const DiagonalPrior* prior_ = problem_.prior;
  std::size_t stride_ = kernels::padded(problem_.k);
  Point result_{problem_.k};
  Point centre_{problem_.k};
};

}  // namespace rankfold
