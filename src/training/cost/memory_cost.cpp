#include "training/cost/memory_cost.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "data/ratings_builder.hpp"
#include "models/common/basis.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

constexpr double mebibyte = 1 << 20;

// Measured: the program with MPI and HDF5, what reading holds, the blocks that a thread parses, and
// an id of about eight bytes with its offsets and counts, in training and while ids are being
// numbered.
constexpr double program_bytes = 32 * mebibyte;
constexpr double reader_bytes = 25 * mebibyte;
constexpr double parser_bytes = 12 * mebibyte;
constexpr double bytes_per_id = 48;
constexpr double numbering_bytes = 100;
// What every rank knows about each travelling row while the ratings are placed.
constexpr double traveller_bytes = 56;

/// The widest row of a side in any stage.
RowShape widest(const Method& method, std::size_t table) {
  RowShape shape;
  for (std::size_t stage = 0; stage < method.stages().count(); ++stage) {
    shape = std::max(shape, method.tables(stage)[table].shape,
                     [](RowShape a, RowShape b) { return a.bytes() < b.bytes(); });
  }
  return shape;
}

Count widest_part_bytes(const MemoryUse& job) {
  const std::vector<TableSpec> tables = job.method.tables(0);
  Count bytes = 0;
  for (std::size_t t = 0; t < tables.size(); ++t)
    bytes += tables[t].rows(job.data) * widest(job.method, t).bytes();
  return bytes;
}

double factor_bytes(const MemoryUse& job) {
  const Traits& traits = job.method.traits();
  const Count copies = job.keeps_best || traits.stages->has_means() ? 2 : 1;
  Count bytes = widest_part_bytes(job) * (copies + job.kept_parts);
  // The interest is trained when the working tables are gone.
  Count interest = 0;
  for (const TableSpec& table :
       traits.interest ? job.method.tables_of(interest_part) : std::vector<TableSpec>())
    interest += table.rows(job.data) * table.shape.bytes();
  Count working = 0;
  for (const Side side : both_sides) {
    working += job.data.rows[side] * traits.working_tables[side] * traits.working_rows.bytes();
    if (const Count features = job.data.features[side].count; features > 0)
      working += (2 * job.data.rows[side] + 3 * features) * widest(job.method, 0).bytes();
  }
  return static_cast<double>(bytes + std::max(interest, working));
}

RatingShape shape_of(const MemoryUse& job) {
  const RatingSummary& data = job.data;
  return {data.rows,
          job.lengths.value_or(PerSide<RowLengths>{even_lengths(data.rows.users, data.ratings),
                                                   even_lengths(data.rows.items, data.ratings)})};
}

}  // namespace

PerSide<RowLengths> lengths_of(const Communicator& comm, const PerSide<Dictionary>& ids) {
  return {lengths_of(comm, ids.users.own_counts()), lengths_of(comm, ids.items.own_counts())};
}

MemoryCost cost_of(const MemoryUse& job, Cluster cluster, Count available,
                   std::optional<Count> budget) {
  const double share = 1.0 / cluster.ranks;
  const double ratings = share * static_cast<double>(job.data.ratings);
  const double rows = share * static_cast<double>(job.data.rows.users + job.data.rows.items);
  const double one_copy =
      ratings *
      static_cast<double>(sizeof(RowNumber) + (job.data.levels.empty() ? sizeof(float) : 1) +
                          (job.data.has_times() ? sizeof(double) : 0));
  const double features =
      share * static_cast<double>(job.data.features.users.values + job.data.features.items.values);
  MemoryCost cost{
      .ratings = 2 * one_copy + 2 * features * (sizeof(RowNumber) + sizeof(float)) +
                 (job.holdout > 0 ? ratings / 8 : 0),
      .ids = rows * bytes_per_id,
      .factors = share * factor_bytes(job) + axes_bytes(job.method.traits().axes, cluster.threads)};
  const auto resident = [&] { return program_bytes + cost.ratings + cost.ids + cost.factors; };
  const double spare = std::max(0.0, static_cast<double>(available) - resident());
  cost.limits = {budget.value_or(std::min(available / 4, static_cast<Count>(0.8 * spare))),
                 job.forces_allgather};

  double placing = 0;
  for (const Side side : both_sides) {
    const ExchangePlan& plan = cost.plans[side] =
        plan_exchange(side, shape_of(job), job.method.traits().half_sweeps, cluster, cost.limits);
    cost.exchange = std::max(cost.exchange, static_cast<double>(plan.buffer_bytes));
    cost.ratings += share * plan.fetched_rows * sizeof(RowNumber) +
                    plan.travelling_rows / plan.group_size * sizeof(Count);
    placing = std::max(placing, plan.travelling_rows * traveller_bytes);
  }
  // Under a plain plan, the users work on the ratings as they were read.
  if (!cost.plans.users.is_plain()) cost.ratings += one_copy * (1 - job.holdout);

  const double waiting = share * static_cast<double>(job.waiting_parts * widest_part_bytes(job));
  cost.holds_parts = resident() + cost.exchange + 4 * waiting <= static_cast<double>(available);
  if (cost.holds_parts) cost.factors += waiting;

  const double reading =
      program_bytes + reader_bytes + parser_bytes * cluster.threads +
      ratings * (RatingsBuilder::peak_bytes_per_rating +
                 (job.data.has_times() ? RatingsBuilder::peak_bytes_per_time : 0)) +
      rows * numbering_bytes;
  cost.peak = std::max({resident() + cost.exchange, resident() - cost.factors + placing,
                        job.reads_text ? reading : 0});
  return cost;
}

std::optional<Count> fewest_nodes(const MemoryUse& job, Cluster node, Count node_memory,
                                  std::optional<Count> budget) {
  const Count available = node_memory / node.ranks;
  for (int nodes = 1; nodes * node.ranks <= int{bucket_count}; ++nodes) {
    const Cluster cluster{nodes * node.ranks, node.threads, nodes == 1};
    if (cost_of(job, cluster, available, budget).peak <= static_cast<double>(available))
      return nodes;
  }
  return std::nullopt;
}

bool fits_memory(const Runtime& runtime, const MemoryUse& job) {
  return cost_of(job, cluster_of(runtime.comm), runtime.memory, runtime.given_budget).peak <=
         static_cast<double>(runtime.memory);
}

MemoryCost check_memory(const Runtime& runtime, const MemoryUse& job) {
  const Communicator& comm = runtime.comm;
  const Cluster cluster = cluster_of(comm);
  const MemoryCost cost = cost_of(job, cluster, runtime.memory, runtime.given_budget);
  if (cost.peak <= static_cast<double>(runtime.memory)) return cost;
  const Count ranks_per_node = comm.max(Count(comm.node().size()));
  const auto nodes = fewest_nodes(job, {static_cast<int>(ranks_per_node), cluster.threads},
                                  runtime.memory * ranks_per_node, runtime.given_budget);
  fail("this job needs about {} of memory per rank, and each has {}; {}, or lower {}{}",
       format_size(cost.peak), format_size(static_cast<double>(runtime.memory)),
       nodes ? fmt::format("run it on at least {} nodes like these", *nodes)
             : "give each rank more memory",
       runtime.given_budget ? fmt::format("{} or ", option::memory) : "", option::factors);
}

std::string describe_exchange(const PerSide<ExchangePlan>& plans, int ranks) {
  if (ranks == 1) return "none on one rank";
  return fmt::format("{}; {}", describe(plans.items, Side::items, ranks),
                     describe(plans.users, Side::users, ranks));
}

}  // namespace rankfold
