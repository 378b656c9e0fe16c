#include "exchange/tiles.hpp"
#include "data/rating_view.hpp"

namespace rankfold {
namespace {

/// The memory for rows that wait for their next tile.
Count waiting_bytes() { return Count(std::max(16, 2 * thread_count())) << 20U; }

/// Replaces what `bytes` held.
Wire rewriting(Wire::Bytes& bytes, Count position = 0) {
  bytes.clear();
  return Wire::writing(bytes, position);
}

}  // namespace

/// A row between two tiles.
struct Tiles::Waiting {
  Count local;
  Range positions;
  Count added = 0;   ///< Its ratings so far in this pass.
  Count length = 0;  ///< Those that this pass reads.
  bool is_done = false;
  Wire::Bytes probe{};  ///< And then the state.
  Wire::Bytes strand{};
  Wire::Bytes earlier_strands{};

  void keep_probe(RowSolver& solver, Count ratings) {
    length = std::min(ratings, solver.reach());
    solver.list_probe(rewriting(probe));
    solver.list_state(Wire::writing(probe));
    added = 0;
  }

  /// With the sums of a whole pass.
  void take_up(RowSolver& solver) const {
    const char* next = probe.data();
    solver.list_probe(Wire::reading(next));
    solver.list_state(Wire::reading(next));
    solver.clear();
    next = earlier_strands.data();
    solver.list_sums(Wire::reading(next));
  }
};

Range Tiles::rest_of(const Waiting& row) {
  const Count first = row.positions.begin;
  return {first + row.added, first + std::min(row.length, round_up(row.added + 1, strand_length))};
}

// Rows are numbered by hash, so each tile has about its share of a row's columns.
Count Tiles::likely_length(const Waiting& row) const {
  const Count share = row.positions.size() * tile_rows_ / table_.size();
  return share + share / 16 + 48;
}

std::span<const RowNumber> Tiles::next_columns(const Waiting& row, Count tile,
                                               RatingColumns::Reader& reader) const {
  const Range rest = rest_of(row);
  const Count bound = (tile + 1) * tile_rows_;
  for (Count length = likely_length(row);; length *= 2) {
    const std::span columns = reader(rest.chunk(0, length));
    if (length >= rest.size() || columns.back() >= bound)
      return {columns.begin(), std::ranges::lower_bound(columns, bound)};
  }
}

void Tiles::prefetch(std::span<const Waiting> later) const {
  if (later.size() > 1) ratings_.columns.prefetch_start(rest_of(later[1]).begin);
  if (!later.empty())
    ratings_.columns.prefetch(rest_of(later[0]).chunk(0, likely_length(later[0])));
}

void Tiles::add_tile(Waiting& row, Count tile, RowSolver& solver,
                     RatingColumns::Reader& reader) const {
  const Range all = row.positions.chunk(0, row.length);
  while (row.added < all.size()) {
    const std::span columns = next_columns(row, tile, reader);
    if (columns.empty()) return;
    const Count first = std::exchange(row.added, row.added + columns.size());
    const char* next = row.probe.data();
    solver.list_probe(Wire::reading(next));
    solver.clear();
    next = row.strand.data();
    if (first % strand_length > 0) solver.list_sums(Wire::reading(next, first));
    solver.add({ratings_.values,
                {all.begin + first, all.begin + row.added},
                table_,
                columns,
                first,
                nullptr,
                RatingView{&ratings_}.time_table()});
    solver.list_sums(rewriting(row.strand, first));
    if (row.added % strand_length > 0 && row.added < all.size()) return;

    if (first >= strand_length) {
      next = row.strand.data();
      solver.list_sums(Wire::reading(next));
      next = row.earlier_strands.data();
      solver.list_sums(Wire::adding(next));
      solver.list_sums(rewriting(row.strand));
    }
    std::swap(row.strand, row.earlier_strands);
  }
}

void Tiles::update(std::span<const Count> rows, RowUpdater& updater,
                   const std::function<void()>& between_tasks) const {
  std::vector<std::unique_ptr<RowSolver>> solvers(thread_count());
  solvers[0] = updater.solvers()();

  PerThread<RatingColumns::Reader> readers(ratings_.columns);
  std::vector<Waiting> waiting;
  const auto for_each = [&](const std::function<void(Waiting&, RowSolver&, int)>& visit,
                            bool reads_ratings = false) {
    const Count rows_per_task = std::clamp<Count>(waiting.size() / 16 / thread_count(), 1, 16);
    updater.compute(divide_up(waiting.size(), rows_per_task), [&](std::size_t task, int thread) {
      if (!solvers[thread]) solvers[thread] = updater.solvers()();
      const Range some = Range{0, waiting.size()}.chunk(task, rows_per_task);
      for (Count i = some.begin; i < some.end; ++i) {
        if (reads_ratings) prefetch(std::span(waiting).first(some.end).subspan(i + 1));
        visit(waiting[i], *solvers[thread], thread);
      }
      if (thread == 0 && between_tasks) between_tasks();
    });
  };
  while (!rows.empty()) {
    Wire::Bytes sample;
    solvers[0]->begin(updater.row(rows.front()));
    solvers[0]->clear();
    solvers[0]->list_sums(Wire::writing(sample));
    const Count taken =
        std::min<Count>(rows.size(), 1 + waiting_bytes() / (4 * sample.size() + 200));
    for (const Count local : rows.first(taken))
      waiting.push_back({local, ratings_.positions(local)});
    rows = rows.subspan(taken);

    for_each([&](Waiting& row, RowSolver& solver, int) {
      const Row own = updater.row(row.local);
      solver.begin(own);
      row.keep_probe(solver, own.ratings);
    });
    while (!waiting.empty()) {
      for (Count tile = 0; tile < count_; ++tile)
        for_each([&](Waiting& row, RowSolver& solver,
                     int thread) { add_tile(row, tile, solver, readers[thread]); },
                 true);
      for_each([&](Waiting& row, RowSolver& solver, int thread) {
        row.take_up(solver);
        const Row own = updater.row(row.local);
        const std::optional<RowLoss> loss = solver.advance(own);
        if (!loss) return row.keep_probe(solver, own.ratings);
        updater.add_loss(thread, *loss);
        row = {.local = row.local, .positions = {}, .is_done = true};
      });
      std::erase_if(waiting, [](const Waiting& row) { return row.is_done; });
    }
  }
}

}  // namespace rankfold
