#pragma once

// Chooses how the rows of each side meet their ratings. docs/scaling.md has the formulas.

#include "data/row_lengths.hpp"
#include "exchange/groups.hpp"

namespace rankfold {

/// Up to about this size, MPI libraries send a letter without waiting for its receiver.
inline constexpr Count letter_bytes = Count{56} << 10U;

/// An owner keeps this many bundles of rows under way for each of its threads. It cuts its rows so
/// that each such slot gets several, unless a rank would then add too little to each letter.
inline constexpr Count slots_per_thread = 4;
inline constexpr Count bundles_per_slot = 8;
inline constexpr Count least_ratings_per_hop = 256;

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
  Partition nodes{{0, 1}};         ///< The ranks on each.
  int threads = 1;                 ///< The most that a rank has.
  Count shared_bytes = ~Count{0};  ///< The most memory that the ranks of a node can share.

  /// Ranks that fill one node after the other.
  static Partition filling(Count ranks, Count ranks_per_node);

  [[nodiscard]] int ranks() const { return narrow<int>(nodes.total()); }
  [[nodiscard]] int most_on_a_node() const;
};

/// What a plan may use.
struct ExchangeLimits {
  /// Each rank's memory for rows that it does not own. The ranks of a node put theirs together for
  /// a pool that they share.
  Count budget;
  bool forces_allgather = false;   ///< The plain plan, whatever it costs.
  Count largest_pool = ~Count{0};  ///< What one rank has room to map.
  bool saves_memory = false;       ///< The plan with the smallest indices, and not the cheapest.
};

/// What the ranks together receive in a sweep.
struct Traffic {
  double bytes = 0;
  double between_nodes = 0;  ///< Of those bytes.
  double price = 0;          ///< Of all bytes and messages, as so many bytes between nodes.

  Traffic& operator+=(const Traffic& that);
};

/// Consecutive ranks form groups, and the ranks of a group pool their fixed rows. A long row's
/// ratings stay in the group of their neighbours, and its sums travel from group to group. A short
/// row is updated at home, by its owner.
///
///     one group           an allgather: every neighbour is at hand everywhere
///     groups of one node  no fixed row leaves its node for a long row; short rows fetch theirs
///     groups of one rank  the same without a pool, for more hops within the nodes
///     in between          larger groups cost more pooling, and save hops
struct ExchangePlan {
  Groups groups{Partition({0, 1}), Partition({0, 1})};
  Count longest_at_home = ~Count{0};
  Count longest_in_lanes = ~Count{0};  ///< The sums of a longer row visit every rank.
  Count batch_ratings = 0;  ///< Rows at home fetch for this many at a time; zero for one group.

  // What the plan comes to, over all ranks.
  Traffic traffic{};
  double travelling_rows = 0;
  double fetched_rows = 0;  ///< In one half-sweep.

  // The memory that it takes on a rank.
  Count pool_bytes = 0;   ///< Its share, if the ranks of a node share the pool.
  Count batch_bytes = 0;  ///< While batches are fetched.
  Count index_bytes = 0;  ///< Routes, segments and fetch plans.

  /// Whether every row is updated at home, from the whole fixed factor.
  [[nodiscard]] bool is_plain() const { return batch_ratings == 0 && travelling_rows == 0; }
};

/// The ratings that a plan is for.
struct RatingShape {
  PerSide<Count> rows;
  PerSide<RowLengths> lengths;
};

/// For each side, the plan for the half-sweeps among `costs` that update it. Both use one pool.
PerSide<ExchangePlan> plan_exchange(const RatingShape& ratings,
                                    std::span<const HalfSweepCost> costs, const Cluster& cluster,
                                    ExchangeLimits limits);

/// Such as "users by allgather (5.0 MiB a rank)", for a plan that updates items.
std::string describe(const ExchangePlan& plan, Side side);

}  // namespace rankfold
