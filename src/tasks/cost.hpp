#pragma once

// The cost model of docs/scaling.md.

#include <optional>

#include "data/ratings.hpp"
#include "models/model.hpp"

namespace rankfold {

/// A training job, as far as its cost goes.
struct Workload {
  const RatingSummary& data;
  const Model& model;
  bool reads_text;
  bool holds_out;   ///< Keeps the ratings a third time.
  bool keeps_best;  ///< Keeps the factors twice.
};

/// The memory of one rank, in bytes.
struct MemoryCost {
  double ratings;
  double ids;
  double factors;
  double exchange;
  double peak;  ///< Over reading and training, the program itself included.
  Count budget;
};

/// `available` is what each rank has. Without a given budget, the exchange gets a quarter of that,
/// or what the rest leaves over.
MemoryCost memory_cost(const Workload& job, Count ranks, Count available,
                       std::optional<Count> budget);

/// The fewest nodes on which the job fits, or nothing if more would not help.
std::optional<Count> fewest_nodes(const Workload& job, Count ranks_per_node, Count node_memory,
                                  std::optional<Count> budget);

/// The bytes that all ranks together receive in one sweep's row updates. Without `ids`, all rows of
/// a side are taken to have equally many ratings. Collective.
double sweep_traffic(const Communicator& comm, const Workload& job, Count ranks, Count budget,
                     const PerSide<Dictionary>* ids);

/// How the fixed factors travel, for the start-up summary.
std::string describe_exchange(const Workload& job, Count ranks, Count budget);

}  // namespace rankfold
