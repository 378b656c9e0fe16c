#pragma once

#include "core/exact_sum.hpp"
#include "core/parallel.hpp"
#include "core/units.hpp"
#include "data/rating_view.hpp"
#include "data/row_lengths.hpp"
#include "solvers/fused_solver.hpp"

namespace rankfold {

/// Cuts `rows` into runs whose work is at most `limit`, or single rows. A row's work is its ratings
/// and `overhead`.
std::vector<Range> cut_by_work(const RatingMatrix& ratings, Range rows, Count limit,
                               Count overhead);

/// One rank's side of one half-sweep, whichever way the rows meet their ratings: its rows, the
/// solvers, and what they report. Rows are named by their position among this rank's.
class RowUpdater {
 public:
  /// Without `counts`, each row has the ratings that are here.
  RowUpdater(const RatingView& ratings, std::span<const Count> counts, Factors& own,
             const SolverFactory& solvers)
      : ratings_(ratings), counts_(counts), own_(own), solvers_(solvers) {}

  [[nodiscard]] const SolverFactory& solvers() const { return solvers_; }

  [[nodiscard]] Row row(std::size_t i) const {
    return {static_cast<RowNumber>(own_.own().begin + i), i, count(i), own_.vector(i),
            own_.extras(i)};
  }

  /// Updates those of `rows` that have ratings here, with the phases fused. Their columns are
  /// places in `table`. The main thread calls `between_tasks` now and then.
  void update(Range rows, const FactorTable& table,
              const std::function<void()>& between_tasks = {});

  void add_loss(int thread, RowLoss loss) {
    if (loss.data == 0 && loss.penalty == 0) return;
    threads_[thread].data += loss.data;
    threads_[thread].penalty += loss.penalty;
  }

  /// parallel_for(), with its time counted as computing.
  void compute(std::size_t count, const std::function<void(std::size_t, int)>& task);
  void add_compute_seconds(double seconds) { compute_seconds_ += seconds; }
  [[nodiscard]] double compute_seconds() const { return compute_seconds_; }

  /// Over all ranks. Collective.
  RowLoss total_loss(const Communicator& comm);

 private:
  struct Thread {
    explicit Thread(const RatingColumns& all) : reader(all) {}

    std::unique_ptr<FusedSolver> solver;
    ExactSum data;
    ExactSum penalty;
    RatingColumns::Reader reader;
    // A row without the ratings that are left out.
    Buffer<RowNumber> columns;
    RatingValues values;
    RatingTimes times;
  };

  [[nodiscard]] Count count(std::size_t i) const {
    return counts_.empty() ? ratings_.matrix->positions(i).size() : counts_[i];
  }

  /// Each thread makes its own, so that its memory is near.
  FusedSolver& solver_of(int thread);

  void update_window(Range rows, const FactorTable& table,
                     const std::function<void()>& between_tasks);
  RatingRun run_of(std::size_t i, const FactorTable& table, Count end, Thread& thread) const;

  RatingView ratings_;
  std::span<const Count> counts_;
  Factors& own_;
  const SolverFactory& solvers_;
  PerThread<Thread> threads_{ratings_.matrix->columns};
  double compute_seconds_ = 0;
};

}  // namespace rankfold
