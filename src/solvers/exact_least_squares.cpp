#include "solvers/exact_least_squares.hpp"

#include <cmath>

namespace rankfold {

void ExactLeastSquares::begin(const Row& /*row*/) {
  equations_.reset(problem_.gram);
  constant_ = 0;
}

void ExactLeastSquares::add(const RatingRun& run) {
  run.for_each_block([&](const Block& block) {
    constant_ += problem_.targets(run, block, targets_.data());
    equations_.add(block, {problem_.weights_of(run, block, weights_.data()), targets_.data()});
  });
}

std::optional<RowLoss> ExactLeastSquares::advance(const Row& row) {
  double objective = constant_;
  equations_.add_ridge(problem_.penalty.ridge(row.ratings));
  if (problem_.has_bias) equations_.eliminate_bias();
  if (is_nonnegative_) {
    objective -=
        nonnegative_.solve(equations_.matrix(), equations_.right(), row.vector).value_or(NAN);
  } else if (!equations_.solve(row.vector)) {
    return RowLoss{NAN};
  }
  if (problem_.has_bias) row.extras[0] = equations_.bias_for(row.vector);
  return problem_.loss(row, objective - equations_.gain());
}

}  // namespace rankfold
