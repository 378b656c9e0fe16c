#pragma once

// Chooses how the rows of one side meet their ratings. docs/scaling.md has the formulas.

#include "data/factors.hpp"
#include "data/row_lengths.hpp"

namespace rankfold {

/// What a model tells the planner about one kind of half-sweep.
struct HalfSweepCost {
  Side side;       ///< Whose rows it updates.
  RowShape fixed;  ///< The shape of the rows that it reads.
  double
      hop_bytes;  ///< What a row's probes and sums take from one rank to the next, in all passes.
  double times = 1;  ///< In a sweep.
};

/// The ranks that a plan is for.
struct Cluster {
  int ranks = 1;
  int threads = 1;  ///< The most that a rank has.
  bool is_one_node = true;
};

/// What a plan may use.
struct ExchangeLimits {
  Count budget;                   ///< Each rank's memory for rows that it does not own.
  bool forces_allgather = false;  ///< The plain plan, whatever it costs.
};

/// Consecutive ranks form groups, and the ranks of a group pool their fixed rows. A long row's
/// ratings stay in the group of their neighbours, and its sums travel from group to group. A short
/// row is updated at home, by its owner.
///
///     one group           an allgather: every neighbour is at hand everywhere
///     groups of one rank  no fixed row moves for a long row, and short rows fetch theirs
///     in between          larger groups cost more pooling, and save hops
struct ExchangePlan {
  int group_size = 1;
  Count longest_at_home = ~Count{0};
  Count batch_ratings = 0;  ///< Rows at home fetch for this many at a time; zero for one group.

  // What the plan comes to, over all ranks.
  double bytes = 0;  ///< Received in a sweep.
  double travelling_rows = 0;
  double fetched_rows = 0;  ///< In one half-sweep.
  Count buffer_bytes = 0;   ///< The most memory that the exchange takes on a rank.

  /// Whether every row is updated at home, from the whole fixed factor.
  [[nodiscard]] bool is_plain() const { return batch_ratings == 0 && travelling_rows == 0; }
};

/// The ratings that a plan is for.
struct RatingShape {
  PerSide<Count> rows;
  PerSide<RowLengths> lengths;
};

/// The plan for the half-sweeps among `costs` that update `side`.
ExchangePlan plan_exchange(Side side, const RatingShape& ratings,
                           std::span<const HalfSweepCost> costs, Cluster cluster,
                           ExchangeLimits limits);

/// Such as "users by allgather (5.0 MiB)", for a plan that updates items.
std::string describe(const ExchangePlan& plan, Side side, int ranks);

}  // namespace rankfold
