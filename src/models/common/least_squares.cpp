
#include "models/common/least_squares.hpp"

#include "core/error.hpp"
#include "rankfold/options/training.hpp"
#include "solvers/conjugate_gradients.hpp"
#include "solvers/exact_least_squares.hpp"

namespace rankfold {

LeastSquaresOptions::LeastSquaresOptions(OptionReader& reader, std::size_t factors)
    : k(factors), nonnegative(reader.get(option::nonnegative)) {
  if (nonnegative) reader.use_defaults({option::solver("cholesky")});
  solver = static_cast<Solver>(reader.choice(option::solver, {"cg", "cholesky"}));
  if (solver != Solver::cg) return;
  if (nonnegative)
    refuse("{} solves each row exactly; leave out {}", option::nonnegative, option::solver("cg"));
  cg_steps = narrow<int>(reader.get(option::cg_steps));
}

std::vector<HalfSweepCost> LeastSquaresOptions::half_sweeps(const PartLayout& layout) const {
  const double hop_bytes = solver == Solver::cg ? ConjugateGradients::hop_bytes(k, cg_steps)
                                                : ExactLeastSquares::hop_bytes(k);
  return {{Side::users, halving.read_by(Side::users, layout.shape(Side::items)), hop_bytes},
          {Side::items, halving.read_by(Side::items, layout.shape(Side::users)), hop_bytes}};
}

RowLoss solve_least_squares(Engine& engine, Side side, Part& part,
                            const LeastSquaresOptions& options,
                            const LeastSquaresProblem& problem) {
  return options.halving.half_sweep(
      engine, side, part[other(side)], part[side],
      options.solver == LeastSquaresOptions::Solver::cg
          ? solvers_of<ConjugateGradients>(problem, options.cg_steps)
          : solvers_of<ExactLeastSquares>(problem, options.nonnegative));
}

void initialise_items(const Engine& engine, Part& part, const LeastSquaresOptions& options,
                      std::uint64_t seed, double length) {
  Factors& items = part[Side::items];
  randomise(engine, Side::items, items, seed, 0, length);
  if (!options.nonnegative) return;
  engine.for_each_row(Side::items, [&](const Engine::OwnRow& row) {
    for (float& value : std::span(items.vector(row.local), options.k)) value = std::abs(value);
  });
}

}  // namespace rankfold
