#pragma once

// The cost model of docs/scaling.md.

#include <optional>

#include "data/dictionary.hpp"
#include "data/rating_summary.hpp"
#include "models/components.hpp"
#include "platform/runtime.hpp"

namespace rankfold {

/// A training job, as far as its cost goes.
struct MemoryUse {
  const RatingSummary& data;
  const Components& components;
  bool reads_text = false;
  double holdout = 0;       ///< The share of the ratings that is set aside.
  bool keeps_best = false;  ///< Keeps the factors twice.
  Count kept_parts = 0;     ///< Finished layers or samples that stay in memory.
  Count waiting_parts = 0;  ///< Those that stay only if there is room to spare.
  bool forces_allgather = false;
  /// Without it, all rows of a side are taken to have equally many ratings.
  std::optional<PerSide<RowLengths>> lengths{};
};

/// Collective.
PerSide<RowLengths> lengths_of(const Communicator& comm, const PerSide<Dictionary>& ids);

/// What a job comes to. Memory is in bytes, and that of one rank with its share of a node's pool.
struct MemoryCost {
  double ratings = 0;
  double ids = 0;
  double factors = 0;
  double exchange = 0;
  double peak = 0;     ///< Over reading and training, the program itself included.
  double spilled = 0;  ///< The ratings that training keeps in scratch files, and not in memory.
  double scratch = 0;  ///< The most in such files, over reading and training.
  bool holds_parts = false;  ///< The waiting parts are among the factors.
  ExchangeLimits limits{};
  PerSide<ExchangePlan> plans{};

  /// What all ranks together receive in one sweep's row updates.
  Traffic traffic{};

  [[nodiscard]] bool spills() const { return spilled > 0; }
};

/// A plan is a tenth off at times, so ratings stay in memory only within this share of it.
inline constexpr double safe_share = 0.9;

/// What a job may use.
struct MemoryLimits {
  Count per_rank;
  Count in_reach;  ///< What a rank can map: its own memory, and all of a pool that it shares.
  std::optional<Count> budget;  ///< Or else a quarter of a rank's, or what the rest leaves over.
  Count address_space = ~Count{0};  ///< For its memory and its scratch files together.
};

/// The ratings spill if the job needs that to fit.
MemoryCost cost_of(const MemoryUse& job, const Cluster& cluster, const MemoryLimits& memory);

/// On the running ranks. Collective.
MemoryCost cost_of(const Runtime& runtime, const MemoryUse& job);

/// The fewest nodes like the fullest of `cluster` on which the job fits without spilling, or
/// nothing if more would not help.
std::optional<Count> fewest_nodes(const MemoryUse& job, Cluster cluster,
                                  const MemoryLimits& memory);

/// Whether the running ranks have the memory. Collective.
bool fits_memory(const Runtime& runtime, const MemoryUse& job);

/// The cost on the running ranks. Fails, with advice, if they lack the memory. Collective.
MemoryCost check_memory(const Runtime& runtime, const MemoryUse& job);

/// How the rows meet their ratings, for the start-up summary.
std::string describe_exchange(const PerSide<ExchangePlan>& plans, int ranks);

}  // namespace rankfold
