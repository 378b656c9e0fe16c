#pragma once

#include "solvers/nonnegative.hpp"
#include "solvers/row_penalty.hpp"

namespace rankfold {

/// Sums a row's normal equations in one pass, and solves them by Cholesky or, with `nonnegative`,
/// for the best vector that has no negative element.
class ExactLeastSquares final : public RowSolver {
 public:
  ExactLeastSquares(const LeastSquaresProblem& problem, bool nonnegative)
      : problem_(problem), is_nonnegative_(nonnegative), equations_(problem.k) {}

  /// The bytes that a row's passes send from one rank to the next.
  static double hop_bytes(std::size_t k);

  void begin(const Row& /*row*/) override {}
  void clear() override;
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;
  void list_sums(const Wire& wire) override;

 private:
  const LeastSquaresProblem& problem_;
  bool is_nonnegative_;
  NonnegativeSolver nonnegative_;
  BlockTerms terms_{problem_};
  RowPenalty penalty_{problem_};

  // The sums. There is neither probe nor state.
  NormalEquations equations_;
  kernels::LaneSum constant_;
};

}  // namespace rankfold
