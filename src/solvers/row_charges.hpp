#pragma once

#include "kernels/row_diagonal.hpp"
#include "solvers/least_squares_problem.hpp"

namespace rankfold {

/// The Charges of a problem for one row at a time. An object is working space for one thread.
class RowCharges {
 public:
  explicit RowCharges(const LeastSquaresProblem& problem)
      : charges_(problem.charges),
        centre_(problem.k),
        point_(problem.k),
        diagonal_{.weight = charges_.weight.vector(),
                  .spread = charges_.spread.vector(),
                  .doubt = charges_.doubt.vector(),
                  .curvature = charges_.curvature.vector(),
                  .centre = (charges_.shifts.empty() ? charges_.mean : centre_).vector(),
                  .size = kernels::padded(problem.k) + (problem.has_bias ? 16 : 0)} {}

  /// Over the coordinates of a Point, without the bias if the problem has none.
  const kernels::RowDiagonal& of(const Row& row) {
    if (row.number == number_) return diagonal_;
    number_ = row.number;
    diagonal_.n = charges_.count_extra > 0 ? row.extras[charges_.count_extra]
                                           : static_cast<float>(row.ratings);
    diagonal_.ridge = charges_.ridge.ridge(diagonal_.n);
    if (!charges_.shifts.empty()) centre_.assign(charges_.mean.vector(), charges_.mean.bias());
    for (const FactorTable* shifts : charges_.shifts) {
      kernels::mix(1, shifts->vector(row.local), 1, centre_.vector(), shifts->stride());
      centre_.bias() += shifts->bias(row.local);
    }
    return diagonal_;
  }

  /// Splits a row's objective into its penalty and the rest.
  RowLoss loss(const Row& row, double objective) {
    point_.assign(row.vector, row.bias());
    const double penalty = kernels::penalty_at(of(row), point_.vector());
    return {objective - penalty, penalty};
  }

 private:
  const Charges& charges_;
  Point centre_;
  Point point_;
  kernels::RowDiagonal diagonal_;
  RowNumber number_ = no_row;
};

}  // namespace rankfold
