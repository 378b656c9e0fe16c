#pragma once

#include "models/common/halving.hpp"
#include "models/common/regularisation.hpp"
#include "models/common/rows.hpp"
#include "solvers/least_squares_problem.hpp"

namespace rankfold {

struct LeastSquaresOptions {
  enum class Solver { cg, cholesky };

  std::size_t k;
  Solver solver;
  int cg_steps = 0;
  bool nonnegative;
  Halving halving;

  LeastSquaresOptions(OptionReader& reader, std::size_t factors);

  /// Decides on the halving, once k is known.
  void suit(const RatingSummary& data) {
    halving = solver == Solver::cg ? Halving(k, data) : Halving();
  }

  [[nodiscard]] std::vector<HalfSweepCost> half_sweeps(const PartLayout& layout) const;

  /// The same, but solving each row exactly.
  [[nodiscard]] LeastSquaresOptions exact() const {
    LeastSquaresOptions options = *this;
    options.solver = Solver::cholesky;
    options.halving = {};
    return options;
  }
};

/// A half-sweep that solves `problem` for each row of `side`. Collective.
RowLoss solve_least_squares(Engine& engine, Side side, Part& part,
                            const LeastSquaresOptions& options, const LeastSquaresProblem& problem);

/// The starting point of the items; the users are solved first.
void initialise_items(const Engine& engine, Part& part, const LeastSquaresOptions& options,
                      std::uint64_t seed, double length);

}  // namespace rankfold
