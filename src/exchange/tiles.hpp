#pragma once

// Long rows whose neighbours are at hand, but too many to stay in cache.

#include "exchange/row_updater.hpp"

namespace rankfold {

/// Cuts the fixed rows into tiles that fit the cache, and has all long rows add their ratings of
/// one tile before any goes on to the next. Each fixed row is then read from memory once in a pass,
/// and not once for each rating. The bits are those of FusedSolver.
class Tiles {
 public:
  /// A smaller table stays in cache as it is.
  static constexpr Count least_table_bytes = Count{12} << 20U;

  Tiles(const RatingMatrix& ratings, const FactorTable& table, Count tile_bytes = Count{8} << 20U)
      : ratings_(ratings),
        table_(table),
        tile_rows_(divide_up(tile_bytes, std::max<Count>(table.shape().bytes(), 1))),
        count_(divide_up(table.size(), tile_rows_)) {}

  /// Whether a row's ratings in each tile are enough to pay for putting its sums aside.
  [[nodiscard]] bool suits(Count ratings) const { return ratings >= 256 * count_; }

  /// Updates `rows`, by solvers that take no notes. The main thread calls `between_tasks` now and
  /// then.
  void update(std::span<const Count> rows, RowUpdater& updater,
              const std::function<void()>& between_tasks = {}) const;

 private:
  struct Waiting;

  /// The positions that a row has yet to add in this pass and this strand.
  static Range rest_of(const Waiting& row);
  [[nodiscard]] Count likely_length(const Waiting& row) const;
  void prefetch(std::span<const Waiting> later) const;

  /// The columns of a row that come next, as far as they lie in a tile and in one strand.
  std::span<const RowNumber> next_columns(const Waiting& row, Count tile,
                                          RatingColumns::Reader& reader) const;
  void add_tile(Waiting& row, Count tile, RowSolver& solver, RatingColumns::Reader& reader) const;

  const RatingMatrix& ratings_;
  const FactorTable& table_;
  Count tile_rows_;
  Count count_;
};

}  // namespace rankfold
