#include "exchange/row_updater.hpp"

#include <ranges>

#include "core/overflow.hpp"
#include "exchange/tiles.hpp"

namespace rankfold {
namespace {

/// The least work, in ratings, that a thread takes at a time, and how many tasks are plenty for it.
constexpr Count least_task_work = 1024;
constexpr Count tasks_per_thread = 64;

}  // namespace

std::vector<Range> cut_by_work(const RatingMatrix& ratings, Range rows, Count limit,
                               Count overhead) {
  std::vector<Range> runs;
  const auto work_before = [&](Count i) { return ratings.offsets[i] + i * overhead; };
  for (Count first = rows.begin; first < rows.end; first = runs.back().end) {
    const auto fits = [&](Count last) {
      return work_before(last + 1) - work_before(first) <= limit;
    };
    const auto later = std::views::iota(first + 1, rows.end);
    runs.push_back(
        {first, first + 1 + Count(std::ranges::partition_point(later, fits) - later.begin())});
  }
  return runs;
}

FusedSolver& RowUpdater::solver_of(int thread) {
  std::unique_ptr<FusedSolver>& solver = threads_[thread].solver;
  if (!solver) solver = std::make_unique<FusedSolver>(solvers_);
  return *solver;
}

/// The columns up to position `end` are places in `table`, and so may be prefetched.
RatingRun RowUpdater::run_of(std::size_t i, const FactorTable& table, Count end,
                             Thread& thread) const {
  const RatingMatrix& matrix = *ratings_.matrix;
  const Range row = matrix.positions(i);
  const RatingTimes* times = ratings_.time_table();
  const std::span columns = thread.reader.from(row, end);
  if (row.size() == count(i)) return {matrix.values, row, table, columns, 0, nullptr, times};

  thread.columns.resize_for_overwrite(row.size());
  thread.values.floats.resize_for_overwrite(row.size());
  std::size_t kept = 0;
  for (Count at = row.begin; at < row.end; ++at) {
    thread.columns[kept] = columns[at - row.begin];
    thread.values.floats[kept] = matrix.values[at];
    kept += ratings_.has(at) ? 1 : 0;
  }
  if (times != nullptr) {
    thread.times = RatingTimes(ratings_.times(row));
    times = thread.times.empty() ? nullptr : &thread.times;
  }
  return {thread.values, {0, kept}, table, {thread.columns.data(), kept}, 0, nullptr, times};
}

void RowUpdater::update(Range rows, const FactorTable& table,
                        const std::function<void()>& between_tasks) {
  // Ratings in scratch files are then read once, however many passes and tiles there are.
  for (const Range window : cut_by_work(*ratings_.matrix, rows, memory_at_hand() / 16, 0))
    update_window(window, table, between_tasks);
}

void RowUpdater::update_window(Range rows, const FactorTable& table,
                               const std::function<void()>& between_tasks) {
  const RatingMatrix& matrix = *ratings_.matrix;
  const Tiles tiles(matrix, table);
  const bool uses_tiles =
      table.size() * table.stride() * sizeof(float) > Tiles::least_table_bytes &&
      !solver_of(0).takes_notes();
  const auto is_tiled = [&](Count i) {
    return uses_tiles && tiles.suits(count(i)) && matrix.positions(i).size() == count(i);
  };
  std::vector<Count> tiled;
  for (Count i = rows.begin; uses_tiles && i < rows.end; ++i) {
    if (is_tiled(i)) tiled.push_back(i);
  }
  std::ranges::sort(tiled, std::greater(), [&](Count i) { return count(i); });
  if (!tiled.empty()) tiles.update(tiled, *this, between_tasks);

  // Long rows go first, so that no thread is left with one at the end.
  const Count all_work = matrix.positions(rows).size() + row_overhead * rows.size();
  const Count task_work =
      std::clamp(all_work / (tasks_per_thread * thread_count()), least_task_work,
                 between_tasks ? 4 * least_task_work : 64 * least_task_work);
  std::vector<Range> tasks = cut_by_work(matrix, rows, task_work, row_overhead);
  std::ranges::sort(tasks, {}, [&](Range task) {
    const auto work = static_cast<std::int64_t>(std::max(matrix.positions(task).size(), task_work));
    return std::pair(-work, task.begin);
  });
  compute(tasks.size(), [&](std::size_t task, int thread) {
    const Count end = std::min(matrix.positions(tasks[task]).end + RatingColumns::Reader::lookahead,
                               matrix.positions(rows).end);
    for (Count i = tasks[task].begin; i < tasks[task].end; ++i) {
      if (count(i) == 0 || matrix.positions(i).empty() || is_tiled(i)) continue;
      add_loss(thread, solver_of(thread).solve(row(i), run_of(i, table, end, threads_[thread])));
    }
    if (thread == 0 && between_tasks) between_tasks();
  });
}

void RowUpdater::compute(std::size_t count, const std::function<void(std::size_t, int)>& task) {
  const Stopwatch clock;
  parallel_for(count, task);
  compute_seconds_ += clock.seconds();
}

RowLoss RowUpdater::total_loss(const Communicator& comm) {
  if (!solver_of(0).has_loss()) return {};
  ExactSum data;
  ExactSum penalty;
  for (int thread = 0; thread < thread_count(); ++thread) {
    data += threads_[thread].data;
    penalty += threads_[thread].penalty;
  }
  const std::vector<double> totals = comm.sum({data, penalty});
  return {totals.front(), totals.back()};
}

}  // namespace rankfold
