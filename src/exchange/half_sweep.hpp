#pragma once

#include "comm/communicator.hpp"
#include "solvers/row_solver.hpp"

namespace rankfold {

/// How the rows of a fixed factor reach the ranks that need them.
struct ExchangePlan {
  enum class Kind { none, allgather, batches };

  Kind kind;
  Count batch_ratings;  ///< For batches, the most ratings, and so fetched rows, in one.
  Count buffer_bytes;   ///< The most memory that the exchange takes on a rank.

  /// Allgather if the factor fits the budget; one rank needs no exchange.
  static ExchangePlan choose(Count fixed_rows, RowShape shape, int ranks, Count budget);
};

/// Applies a row update to every row that has ratings, with the other side fixed.
class HalfSweeper {
 public:
  HalfSweeper(const Communicator& comm, Count budget) : comm_(comm), budget_(budget) {}

  /// Returns the sum of the rows' losses over all ranks. Collective.
  RowLoss run(const RatingMatrix& ratings, const Factors& fixed, Factors& own,
              const SolverFactory& solvers);

  /// The time that this rank has spent so far on exchange, waiting for other ranks included.
  [[nodiscard]] double exchange_seconds() const { return exchange_seconds_; }

 private:
  Communicator comm_;
  Count budget_;
  FactorTable gathered_;
  double exchange_seconds_ = 0;
};

}  // namespace rankfold
