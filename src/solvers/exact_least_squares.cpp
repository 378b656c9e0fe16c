#include "solvers/exact_least_squares.hpp"

#include <cmath>

namespace rankfold {

void ExactLeastSquares::clear() {
  equations_.clear();
  constant_ = {};
}

void ExactLeastSquares::add(const RatingRun& run) {
  run.for_each_block([&](const Block& block) {
    const kernels::Terms terms = terms_.all(run, block);
    equations_.add(block.vectors, terms);
    kernels::add_terms(terms.constants, block.size(), constant_);
  });
}

void ExactLeastSquares::list_sums(const Wire& wire) {
  equations_.list(wire);
  wire.lanes(constant_);
}

double ExactLeastSquares::hop_bytes(std::size_t k) {
  return pass_overhead_bytes + NormalEquations::wire_bytes(k) + Wire::lane_bytes();
}

std::optional<RowLoss> ExactLeastSquares::advance(const Row& row) {
  double objective = kernels::total_of(constant_);
  equations_.finish(problem_.gram);
  objective += penalty_.add_to(row, equations_);
  if (problem_.has_bias) equations_.eliminate_bias();
  if (is_nonnegative_) {
    objective -=
        nonnegative_.solve(equations_.matrix(), equations_.right(), row.vector).value_or(NAN);
  } else if (!equations_.solve(row.vector)) {
    return RowLoss{NAN};
  }
  if (problem_.has_bias) row.extras[0] = equations_.bias_for(row.vector);
  return penalty_.loss(row, objective - equations_.gain());
}

}  // namespace rankfold
