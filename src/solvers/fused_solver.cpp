#include "solvers/fused_solver.hpp"

namespace rankfold {

RowLoss FusedSolver::solve(const Row& row, RatingRun ratings) {
  notes_.resize_for_overwrite(note_arrays_ * ratings.width());
  ratings.notes = notes_.data();
  for (solver_->begin(row);;) {
    if (ratings.size() <= strand_length) {
      solver_->clear();
      solver_->add(ratings);
    } else {
      add_strands(ratings);
    }
    if (const auto loss = solver_->advance(row)) return *loss;
  }
}

void FusedSolver::add_strands(const RatingRun& ratings) {
  for (Count first = 0; first < ratings.size(); first += strand_length) {
    solver_->clear();
    solver_->add({ratings.values, ratings.positions.chunk(first / strand_length, strand_length),
                  ratings.table, ratings.index.subspan(first), first,
                  ratings.notes + note_arrays_ * first, ratings.times});
    if (const char* next = earlier_strands_.data(); first > 0) {
      solver_->list_sums(Wire::adding(next));
    }
    earlier_strands_.clear();
    solver_->list_sums(Wire::writing(earlier_strands_));
  }
}

}  // namespace rankfold
