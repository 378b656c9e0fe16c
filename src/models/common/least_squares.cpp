
#include "models/common/least_squares.hpp"

#include "core/error.hpp"
#include "solvers/conjugate_gradients.hpp"
#include "solvers/exact_least_squares.hpp"

namespace rankfold {

LeastSquaresOptions::LeastSquaresOptions(SettingsReader& settings)
    : k(settings.count("factors", 64, 1, max_factors)), nonnegative(settings.flag("nonnegative")) {
  solver = static_cast<Solver>(settings.choice("solver", {"cg", "cholesky"}, nonnegative ? 1 : 0));
  if (nonnegative && solver == Solver::cg) {
    refuse("--nonnegative solves each row exactly; leave out --solver cg");
  }
  cg_steps = solver == Solver::cg ? static_cast<int>(settings.count("cg-steps", 3, 1, 1000)) : 0;
}

std::vector<HalfSweepCost> LeastSquaresOptions::half_sweeps() const {
  const double hop_bytes = solver == Solver::cg ? ConjugateGradients::hop_bytes(k, cg_steps)
                                                : ExactLeastSquares::hop_bytes(k);
  return {{Side::users, {k, 1}, hop_bytes}, {Side::items, {k, 1}, hop_bytes}};
}

RowLoss solve_least_squares(Engine& engine, Side side, Part& part,
                            const LeastSquaresOptions& options,
                            const LeastSquaresProblem& problem) {
  return engine.half_sweep(side, part[other(side)], part[side],
                           options.solver == LeastSquaresOptions::Solver::cg
                               ? solvers_of<ConjugateGradients>(problem, options.cg_steps)
                               : solvers_of<ExactLeastSquares>(problem, options.nonnegative));
}

void initialise_items(const Engine& engine, Part& part, const LeastSquaresOptions& options,
                      std::uint64_t seed, double length) {
  Factors& items = part[Side::items];
  randomise(engine, Side::items, items, seed, 0, length);
  if (!options.nonnegative) return;
  for (float& value : std::span(items.vector(0), items.size() * items.stride()))
    value = std::abs(value);
}

}  // namespace rankfold
