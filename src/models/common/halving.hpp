#pragma once

#include "data/rating_summary.hpp"
#include "exchange/engine.hpp"

namespace rankfold {

/// A half-sweep that only takes a step loses nothing by reading the fixed rows in 16 bits. That
/// halves what comes from memory and from other nodes. The data's shape alone decides where it is
/// worth a copy, so the bits are the same on any ranks.
class Halving {
 public:
  /// Of neither side.
  Halving() = default;
  Halving(std::size_t k, const RatingSummary& data);

  /// What a half-sweep of `side` reads of fixed rows that have this shape.
  [[nodiscard]] RowShape read_by(Side side, RowShape whole) const;

  /// The memory of the larger copy, for rows with so many extras.
  [[nodiscard]] Count bytes(std::size_t extras) const;

  /// Engine::half_sweep(), by solvers that take halved rows.
  RowLoss half_sweep(Engine& engine, Side side, const Factors& fixed, Factors& own,
                     const SolverFactory& solvers) const;

 private:
  std::size_t k_ = 0;
  PerSide<Count> rows_;  ///< Zero where they stay whole.
};

}  // namespace rankfold
