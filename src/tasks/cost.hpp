#pragma once

// The cost model of docs/scaling.md.

#include <optional>

#include "data/dictionary.hpp"
#include "data/rating_summary.hpp"
#include "models/model.hpp"

namespace rankfold {

/// A training job, as far as its cost goes.
struct Workload {
  const RatingSummary& data;
  const Model& model;
  bool reads_text = false;
  double holdout = 0;       ///< The share of the ratings that is set aside.
  bool keeps_best = false;  ///< Keeps the factors twice.
  bool forces_allgather = false;
  /// Without it, all rows of a side are taken to have equally many ratings.
  std::optional<PerSide<RowLengths>> lengths{};
};

/// Collective.
PerSide<RowLengths> lengths_of(const Communicator& comm, const PerSide<Dictionary>& ids);

/// What a job comes to. Memory is that of one rank, in bytes.
struct JobCost {
  double ratings = 0;
  double ids = 0;
  double factors = 0;
  double exchange = 0;
  double peak = 0;  ///< Over reading and training, the program itself included.
  ExchangeLimits limits{};
  PerSide<ExchangePlan> plans{};

  /// The bytes that all ranks together receive in one sweep's row updates.
  [[nodiscard]] double traffic() const { return plans.users.bytes + plans.items.bytes; }
};

/// `available` is the memory that each rank has. Without a given budget, the exchange gets a
/// quarter of that, or what the rest leaves over.
JobCost cost_of(const Workload& job, Cluster cluster, Count available, std::optional<Count> budget);

/// The fewest nodes like `node` on which the job fits, or nothing if more would not help.
std::optional<Count> fewest_nodes(const Workload& job, Cluster node, Count node_memory,
                                  std::optional<Count> budget);

/// How the rows meet their ratings, for the start-up summary.
std::string describe_exchange(const PerSide<ExchangePlan>& plans, int ranks);

}  // namespace rankfold
