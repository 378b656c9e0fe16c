#pragma once

#include "data/row_lengths.hpp"
#include "solvers/row_solver.hpp"

namespace rankfold {

/// Runs the phases of one row after another back to back, so that its neighbours stay in cache. It
/// serves rows whose neighbours are all at hand, on one thread.
class FusedSolver {
 public:
  explicit FusedSolver(const SolverFactory& make) : solver_(make()) {}

  /// `ratings` are all of the row's. Their notes are this object's business.
  RowLoss solve(const Row& row, RatingRun ratings);

  [[nodiscard]] bool takes_notes() const { return note_arrays_ > 0; }
  [[nodiscard]] bool has_loss() const { return solver_->has_loss(); }

 private:
  void add_strands(const RatingRun& ratings);

  std::unique_ptr<RowSolver> solver_;
  std::size_t note_arrays_ = solver_->note_arrays();
  Buffer<float> notes_;
  Wire::Bytes earlier_strands_;
};

}  // namespace rankfold
