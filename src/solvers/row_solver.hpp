#pragma once

#include <memory>
#include <optional>

#include "solvers/rating_run.hpp"

namespace rankfold {

/// One user or item while its owner updates it.
struct Row {
  RowNumber number;
  std::size_t local;  ///< Its position in this rank's Factors.
  Count ratings;
  float* vector;
  float* extras;
};

/// What a row adds to the objective. A NaN reports that the row could not be solved.
struct RowLoss {
  double data = 0;
  double penalty = 0;
};

/// Updates a row in passes over its ratings, which need not be where the row is:
///
///     begin(row)                 at the owner: sets the probe
///     add(run)                   wherever ratings are: adds their terms at the probe to the sums
///     advance(row)               at the owner: uses the sums, and sets the next probe or ends
///
/// The probe is the little that add() needs, such as a point or a direction. The sums are a
/// gradient, a curvature or a Gram matrix. An object is working space for one thread.
class RowSolver {
 public:
  virtual ~RowSolver() = default;

  /// How many arrays of RatingRun::note() it uses.
  [[nodiscard]] virtual std::size_t note_arrays() const { return 0; }

  virtual void begin(const Row& row) = 0;
  virtual void add(const RatingRun& run) = 0;

  /// The row's loss once it is done, or nothing if it needs another pass.
  virtual std::optional<RowLoss> advance(const Row& row) = 0;
};

using SolverFactory = std::function<std::unique_ptr<RowSolver>()>;

/// Makes a Solver from `arguments`, which must outlive the solvers.
template <class Solver, class... Arguments>
SolverFactory solvers_of(const Arguments&... arguments) {
  return [&] { return std::make_unique<Solver>(arguments...); };
}

/// Runs the phases of rows back to back, for rows whose neighbours are all at hand.
class FusedSolver {
 public:
  explicit FusedSolver(const SolverFactory& make) : solver_(make()) {}

  RowLoss solve(const Row& row, RatingRun run) {
    notes_.resize_for_overwrite(solver_->note_arrays() * run.width());
    run.notes = notes_.data();
    for (solver_->begin(row);;) {
      solver_->add(run);
      if (const auto loss = solver_->advance(row)) return *loss;
    }
  }

 private:
  std::unique_ptr<RowSolver> solver_;
  Buffer<float> notes_;
};

}  // namespace rankfold
