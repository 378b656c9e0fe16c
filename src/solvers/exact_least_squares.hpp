#pragma once

#include "solvers/nonnegative.hpp"
#include "solvers/normal_equations.hpp"
#include "solvers/row_charges.hpp"
#include "solvers/short_row.hpp"

namespace rankfold {

/// Sums a row's normal equations in one pass, and solves them by Cholesky or, with `nonnegative`,
/// for the best vector that has no negative element. Where it can, it solves a ShortRow instead.
class ExactLeastSquares final : public RowSolver {
 public:
  ExactLeastSquares(const LeastSquaresProblem& problem, bool nonnegative)
      : problem_(problem), is_nonnegative_(nonnegative) {}

  /// The bytes that a row's passes send from one rank to the next.
  static double hop_bytes(std::size_t k);

  void begin(const Row& row) override;
  void clear() override;
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;
  void list_probe(const Wire& wire) override;
  void list_sums(const Wire& wire) override;

 private:
  /// They are large, and many half-sweeps have no use for them.
  NormalEquations& equations() { return equations_ ? *equations_ : equations_.emplace(problem_.k); }

  double solve_equations(const Row& row);

  const LeastSquaresProblem& problem_;
  bool is_nonnegative_;
  NonnegativeSolver nonnegative_;
  BlockTerms terms_{problem_};
  RowCharges charges_{problem_};
  Point diagonal_{problem_.k};
  Point pull_{problem_.k};

  // The probe.
  std::uint16_t short_length_ = 0;  ///< The ratings of a short row, and zero for any other.

  // The sums. There is no state.
  ShortRow short_row_{problem_.k};
  std::optional<NormalEquations> equations_;
  kernels::LaneSum constant_;
};

}  // namespace rankfold
