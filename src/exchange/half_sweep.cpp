#include "exchange/half_sweep.hpp"

#include <array>

#include "core/parallel.hpp"
#include "core/units.hpp"
#include "data/dictionary.hpp"
#include "exchange/row_fetch.hpp"

namespace rankfold {
namespace {

/// Larger batches would fetch hardly fewer rows.
constexpr Count largest_batch_bytes = Count{256} << 20U;

/// The work, in ratings, that a thread takes at a time.
constexpr Count task_work = 4096;

/// Cuts `rows` into runs of consecutive rows whose work is at most `limit`, or single rows.
std::vector<Range> cut_by_work(const RatingMatrix& ratings, Range rows, Count limit,
                               Count overhead) {
  std::vector<Range> runs;
  Count work = 0;
  for (Count i = rows.begin; i < rows.end; ++i) {
    const Count cost = ratings.positions(i).size() + overhead;
    if (runs.empty() || work + cost > limit) {
      runs.push_back({i, i});
      work = 0;
    }
    ++runs.back().end;
    work += cost;
  }
  return runs;
}

/// One half-sweep on one rank. Rows are named by their position among this rank's.
class Pass {
 public:
  Pass(const Communicator& comm, const RatingMatrix& ratings, const Factors& fixed, Factors& own,
       const SolverFactory& solvers)
      : comm_(comm), ratings_(ratings), fixed_(fixed), own_(own), solvers_(solvers) {}

  void update_from(const FactorTable& whole_factor) {
    update_rows({0, own_.size()}, whole_factor, ratings_.columns, nullptr);
  }

  /// Fetches what each batch of rows needs while the batch before it computes.
  void update_in_batches(Count batch_ratings) {
    std::vector<Range> batches;
    std::vector<Range> oversized;
    for (const Range rows : cut_by_work(ratings_, {0, own_.size()}, batch_ratings, 0)) {
      (positions(rows).size() <= batch_ratings ? batches : oversized).push_back(rows);
    }
    const Count fitting = batches.size();

    std::array<FactorTable, 2> tables;
    RowFetch fetch(comm_, fixed_, batch_ratings);
    std::array<Renumbering, 2> needs;
    const auto rows_of = [&](Count batch) { return batch < fitting ? batches[batch] : Range{}; };
    const Count rounds = comm_.max(fitting);
    for (Count round = 0; round <= rounds; ++round) {
      const std::size_t next = round % 2;
      exchanging([&] {
        needs[next] = Renumbering(ratings_.columns_at(positions(rows_of(round))));
        fetch.start(needs[next].distinct, tables[next]);
      });
      if (round > 0)
        update_rows(rows_of(round - 1), tables[1 - next], needs[1 - next].index, &fetch);
      exchanging([&] { fetch.wait(); });
    }

    // A row with more neighbours than a batch holds fetches them as it goes. Fetching is
    // collective, so ranks that have finished keep answering until all have.
    const auto fetch_if_any = [&](std::span<const RowNumber> rows) {
      bool is_wanted = false;
      exchanging([&] {
        is_wanted = comm_.any(!rows.empty());
        if (!is_wanted) return;
        fetch.start(rows, tables[0]);
        fetch.wait();
      });
      return is_wanted;
    };
    for (const Range row : oversized) stream_row(row.begin, batch_ratings, tables[0], fetch_if_any);
    while (fetch_if_any({})) continue;
  }

  template <class Work>
  void exchanging(Work work) {
    const Stopwatch clock;
    work();
    exchange_seconds_ += clock.seconds();
  }

  RowLoss total_loss() {
    std::vector<ExactSum> sums(2);
    for (const ThreadLoss& loss : losses_) {
      sums[0] += loss.data;
      sums[1] += loss.penalty;
    }
    std::vector<double> totals;
    exchanging([&] { totals = comm_.sum(sums); });
    return {totals[0], totals[1]};
  }

  [[nodiscard]] double exchange_seconds() const { return exchange_seconds_; }

 private:
  struct alignas(64) ThreadLoss {
    ExactSum data;
    ExactSum penalty;
  };

  [[nodiscard]] Range positions(Range rows) const {
    return {ratings_.offsets[rows.begin], ratings_.offsets[rows.end]};
  }

  void update_row(std::size_t i, int thread, const FactorTable* table,
                  std::span<const RowNumber> index,
                  const std::function<Block(std::size_t)>* stream) {
    const Range positions = ratings_.positions(i);
    const RowLoss loss = solvers_[thread].solve({static_cast<RowNumber>(ratings_.rows.begin + i), i,
                                                 positions.size(), own_.vector(i), own_.extras(i)},
                                                {ratings_.values, positions, table, index, stream});
    losses_[thread].data += loss.data;
    losses_[thread].penalty += loss.penalty;
  }

  /// `index` has the place in `table` for each rating of `rows`.
  void update_rows(Range rows, const FactorTable& table, std::span<const RowNumber> index,
                   RowFetch* under_way) {
    // Long rows go first, so that no thread is left with one at the end.
    std::vector<Range> tasks = cut_by_work(ratings_, rows, task_work, row_overhead);
    std::ranges::sort(tasks, {}, [&](Range task) {
      const auto work = static_cast<std::int64_t>(std::max(positions(task).size(), task_work));
      return std::pair(-work, task.begin);
    });
    const Count first = index.data() == ratings_.columns.data() ? 0 : positions(rows).begin;
    parallel_for(tasks.size(), [&](std::size_t task, int thread) {
      for (Count i = tasks[task].begin; i < tasks[task].end; ++i) {
        const Range row = ratings_.positions(i);
        if (!row.empty()) update_row(i, thread, &table, index.subspan(row.begin - first), nullptr);
      }
      if (thread == 0 && under_way != nullptr) under_way->progress();
    });
  }

  void stream_row(std::size_t i, Count window_length, const FactorTable& table,
                  const std::function<bool(std::span<const RowNumber>)>& fetch) {
    const auto columns = ratings_.columns_at(ratings_.positions(i));
    Range window;
    const std::function<Block(std::size_t)> stream = [&](std::size_t first) {
      if (!window.contains(first)) {
        window = Range{0, columns.size()}.chunk(first / window_length, window_length);
        fetch(columns.subspan(window.begin, window.size()));
      }
      const std::size_t at = first - window.begin;
      const std::size_t count = std::min<Count>(block_length, window.end - first);
      return Block{first, kernels::consecutive(table.vector(at), table.stride(), count),
                   table.extras(at), table.shape().extras};
    };
    update_row(i, 0, nullptr, {}, &stream);
  }

  const Communicator& comm_;
  const RatingMatrix& ratings_;
  const Factors& fixed_;
  Factors& own_;
  PerThread<FusedSolver> solvers_;
  std::vector<ThreadLoss> losses_{static_cast<std::size_t>(thread_count())};
  double exchange_seconds_ = 0;
};

}  // namespace

ExchangePlan ExchangePlan::choose(Count fixed_rows, RowShape shape, int ranks, Count budget) {
  if (ranks == 1) return {Kind::none, 0, 0};
  const Count whole = fixed_rows * shape.bytes();
  if (whole <= budget) return {Kind::allgather, 0, whole};
  // Each rating may need a row in this batch, one in the next, one on its way out, and indices.
  const Count per_rating = 3 * shape.bytes() + 32;
  const Count blocks = std::min(budget, largest_batch_bytes) / per_rating / block_length;
  const Count batch_ratings = std::max(blocks, Count{1}) * block_length;
  return {Kind::batches, batch_ratings, batch_ratings * per_rating};
}

RowLoss HalfSweeper::run(const RatingMatrix& ratings, const Factors& fixed, Factors& own,
                         const SolverFactory& solvers) {
  Pass pass(comm_, ratings, fixed, own, solvers);
  const auto plan =
      ExchangePlan::choose(fixed.partition().total(), fixed.shape(), comm_.size(), budget_);
  switch (plan.kind) {
    case ExchangePlan::Kind::none:
      pass.update_from(fixed);
      break;
    case ExchangePlan::Kind::allgather:
      pass.exchanging([&] { gather_rows(comm_, fixed, gathered_); });
      pass.update_from(gathered_);
      break;
    case ExchangePlan::Kind::batches:
      gathered_ = {};
      pass.update_in_batches(plan.batch_ratings);
      break;
  }
  const RowLoss loss = pass.total_loss();
  exchange_seconds_ += pass.exchange_seconds();
  return loss;
}

}  // namespace rankfold
