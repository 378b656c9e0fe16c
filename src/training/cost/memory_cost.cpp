#include "training/cost/memory_cost.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "data/building/ratings_builder.hpp"
#include "data/statistics.hpp"
#include "models/common/basis.hpp"
#include "platform/resources.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

constexpr double mebibyte = 1 << 20;

// Measured: the program with MPI and HDF5, what reading holds, the blocks that a thread parses, and
// an id of about eight bytes with its offsets and counts, in training and while ids are being
// numbered.
constexpr double program_bytes = 10 * mebibyte;
constexpr double code_bytes = 22 * mebibyte;  // Which the ranks of a node share.
constexpr double reader_bytes = 25 * mebibyte;
constexpr double parser_bytes = 12 * mebibyte;
constexpr double bytes_per_id = 48;
constexpr double numbering_bytes = 100;
// What a rank keeps about each other rank, in partitions and inside MPI; what a rating takes in the
// round that places it; and the letters that a thread has under way in the ring.
constexpr double peer_bytes = 512;
constexpr double routing_bytes = 48;
constexpr double ring_bytes = 3 * slots_per_thread * letter_bytes;
// Each rank that maps a pool has page tables for all of it.
constexpr double page_table_share = 8.0 / 4096;

/// The widest row of a side in any stage.
RowShape widest(const Method& method, std::size_t table) {
  RowShape shape;
  for (std::size_t stage = 0; stage < method.regimen.stages.count(); ++stage) {
    shape = std::max(shape, method.tables(stage)[table].shape,
                     [](RowShape a, RowShape b) { return a.bytes() < b.bytes(); });
  }
  return shape;
}

Count widest_part_bytes(const MemoryUse& job) {
  const std::vector<TableSpec> tables = job.components.main().tables(0);
  Count bytes = 0;
  for (std::size_t t = 0; t < tables.size(); ++t)
    bytes += tables[t].rows(job.data) * widest(job.components.main(), t).bytes();
  return bytes;
}

/// The working tables of the regression of one side after the other on its features.
Count feature_fit_bytes(const MemoryUse& job, const std::vector<TableSpec>& tables) {
  Count bytes = 0;
  for (const TableSpec& table : tables) {
    if (!table.is_by_feature) continue;
    bytes = std::max(bytes, (2 * job.data.rows[table.side] + 4 * table.rows(job.data)) *
                                Engine::feature_costs(table.shape.k)[0].fixed.bytes());
  }
  return bytes;
}

double factor_bytes(const MemoryUse& job) {
  const Method& main = job.components.main();
  const Count copies = job.keeps_best || main.regimen.stages.has_means() ? 2 : 1;
  Count held = widest_part_bytes(job) * (copies + job.kept_parts);
  Count most = 0;
  // Each component is trained when the working tables of those before it are gone.
  for (const PartSpec& part : job.components.parts(1)) {
    for (const TableSpec& table : part.tables)
      held += &part.method == &main ? 0 : table.rows(job.data) * table.shape.bytes();
    const Footprint& own = part.method.footprint;
    Count working = feature_fit_bytes(job, part.tables);
    for (const Side side : both_sides)
      working += job.data.rows[side] * own.working_tables[side] * own.working_rows.bytes();
    most = std::max(most, held + working);
  }
  return static_cast<double>(most);
}

MemoryLimits limits_of(const Runtime& runtime) {
  return {runtime.memory, runtime.comm.min(std::min(node_memory(), process_memory())),
          runtime.given_budget};
}

RatingShape shape_of(const MemoryUse& job) {
  const RatingSummary& data = job.data;
  return {data.rows,
          job.lengths.value_or(PerSide<RowLengths>{even_lengths(data.rows.users, data.ratings),
                                                   even_lengths(data.rows.items, data.ratings)})};
}

/// What the plans of a job add to a rank's memory.
struct ExchangeCost {
  ExchangeLimits limits;
  PerSide<ExchangePlan> plans;
  Traffic traffic{};
  double placed = 0;   ///< Indices, and further copies of ratings.
  double buffers = 0;  ///< All half-sweeps use one pool, which stays. The rest comes and goes.

  /// `copy` is what a copy of the rank's ratings takes.
  ExchangeCost(const MemoryUse& job, const Cluster& cluster, ExchangeLimits given, double copy)
      : limits(given),
        plans(plan_exchange(shape_of(job), job.components.half_sweeps(), cluster, limits)) {
    double pool = 0;
    const auto add = [&](const PerSide<ExchangePlan>& both, double its_copy, bool is_in_sweeps) {
      // Under a plain plan, the users work on the ratings as they were read.
      if (!both.users.is_plain()) placed += its_copy;
      for (const Side side : both_sides) {
        const ExchangePlan& plan = both[side];
        placed += static_cast<double>(plan.index_bytes);
        pool = std::max(pool, static_cast<double>(plan.pool_bytes));
        buffers = std::max({buffers, static_cast<double>(plan.batch_bytes),
                            plan.travelling_rows > 0 ? ring_bytes * cluster.threads : 0});
        if (is_in_sweeps) traffic += plan.traffic;
      }
    };
    add(plans, copy, true);
    for (const Side side : both_sides) {
      const auto& table = job.data.features[side];
      if (table.count == 0) continue;
      const Count rows = job.data.rows[side];
      const RatingShape shape{
          {rows, table.count},
          {even_lengths(rows, table.values), even_lengths(table.count, table.values)}};
      add(plan_exchange(shape, Engine::feature_costs(job.components.feature_factors()), cluster,
                        limits),
          static_cast<double>(table.values * (sizeof(RowNumber) + sizeof(float))) / cluster.ranks(),
          job.components.main().feature_prior() != nullptr);
    }
    buffers += pool * (1 + page_table_share * (cluster.most_on_a_node() - 1));
  }

  [[nodiscard]] double bytes() const { return placed + buffers; }
};

/// The exchange of a rank that has `taken` some memory for the rest. Where the usual one does not
/// fit, budgets shrink, and then plans save memory rather than traffic. If none fits, the smallest.
ExchangeCost exchange_within(const MemoryUse& job, const Cluster& cluster,
                             const MemoryLimits& memory, double taken, double copy) {
  const auto spare = [&](Count all) {
    return static_cast<Count>(0.8 * std::max(0.0, static_cast<double>(all) - taken));
  };
  const Count usual = memory.budget.value_or(std::min(memory.per_rank / 4, spare(memory.per_rank)));
  ExchangeLimits limits{usual, job.forces_allgather, spare(memory.in_reach)};
  ExchangeCost smallest(job, cluster, limits, copy);
  for (const bool saves_memory : {false, true}) {
    limits.saves_memory = saves_memory;
    for (const Count share : {1, 2, 4, 8, 16}) {
      if (taken + smallest.bytes() <= static_cast<double>(memory.per_rank)) return smallest;
      limits.budget = memory.budget.value_or(usual / share);
      ExchangeCost next(job, cluster, limits, copy);
      if (next.bytes() < smallest.bytes()) smallest = std::move(next);
    }
  }
  return smallest;
}

}  // namespace

PerSide<RowLengths> lengths_of(const Communicator& comm, const PerSide<Dictionary>& ids) {
  return {lengths_of(comm, ids.users.own_counts()), lengths_of(comm, ids.items.own_counts())};
}

MemoryCost cost_of(const MemoryUse& job, const Cluster& cluster, const MemoryLimits& memory) {
  const auto available = static_cast<double>(memory.per_rank);
  const double share = 1.0 / cluster.ranks();
  const double ratings = share * static_cast<double>(job.data.ratings);
  const double rows = share * static_cast<double>(job.data.rows.users + job.data.rows.items);
  const double time_bytes = stored_time_bytes(job.data.times);
  const double one_copy =
      ratings *
          static_cast<double>(sizeof(RowNumber) + (job.data.levels.empty() ? sizeof(float) : 1)) +
      (job.components.use_times ? ratings * time_bytes : 0);
  const double features =
      share * static_cast<double>(job.data.features.users.values + job.data.features.items.values);
  MemoryCost cost{.ratings = 2 * one_copy + (job.components.use_times ? 0 : ratings * time_bytes) +
                             2 * features * (sizeof(RowNumber) + sizeof(float)) +
                             (job.holdout > 0 ? ratings / 8 : 0),
                  .ids = rows * bytes_per_id,
                  .factors = share * factor_bytes(job) +
                             axes_bytes(job.components.main().footprint.axes, cluster.threads)};
  for (const Side side : both_sides) {
    // Each feature has an id, and each row an offset, a count and a weight among the features.
    if (const Count count = job.data.features[side].count; count > 0)
      cost.ids += share * (bytes_per_id * static_cast<double>(count) +
                           3 * sizeof(Count) * static_cast<double>(job.data.rows[side]));
  }
  const double program =
      program_bytes + code_bytes / cluster.most_on_a_node() + peer_bytes * (cluster.ranks() - 1);
  const auto resident = [&] { return program + cost.ratings + cost.ids + cost.factors; };
  const ExchangeCost exchange =
      exchange_within(job, cluster, memory, resident(), one_copy * (1 - job.holdout));
  cost.ratings += exchange.placed;
  cost.exchange = exchange.buffers;
  cost.limits = exchange.limits;
  cost.plans = exchange.plans;
  cost.traffic = exchange.traffic;

  const double waiting = share * static_cast<double>(job.waiting_parts * widest_part_bytes(job));
  cost.holds_parts = resident() + cost.exchange + 4 * waiting <= available;
  if (cost.holds_parts) cost.factors += waiting;

  const double reading = program + reader_bytes + parser_bytes * cluster.threads +
                         ratings * (RatingsBuilder::peak_bytes_per_rating + time_bytes) +
                         rows * numbering_bytes;
  const double placing =
      routing_bytes *
      std::min(ratings, static_cast<double>(round_length(cluster.ranks(), cluster.threads)));
  cost.peak = std::max({resident() + cost.exchange, resident() - cost.factors + placing,
                        job.reads_text ? reading : 0});
  return cost;
}

MemoryCost cost_of(const Runtime& runtime, const MemoryUse& job) {
  const Cluster cluster = cluster_of(runtime.comm);
  return cost_of(job, cluster, limits_of(runtime));
}

std::optional<Count> fewest_nodes(const MemoryUse& job, Cluster cluster,
                                  const MemoryLimits& memory) {
  const Count ranks = cluster.most_on_a_node();
  const auto overflows = [&](Count nodes) {
    cluster.nodes = Cluster::filling(nodes * ranks, ranks);
    return cost_of(job, cluster, memory).peak > static_cast<double>(memory.per_rank);
  };
  Count enough = 1;
  while (overflows(enough)) {
    if (enough >= bucket_count / ranks) return std::nullopt;
    enough = std::min(2 * enough, bucket_count / ranks);
  }
  const auto fewer = std::views::iota(enough / 2 + 1, enough);
  return enough / 2 + 1 + (std::ranges::partition_point(fewer, overflows) - fewer.begin());
}

bool fits_memory(const Runtime& runtime, const MemoryUse& job) {
  return cost_of(runtime, job).peak <= static_cast<double>(runtime.memory);
}

MemoryCost check_memory(const Runtime& runtime, const MemoryUse& job) {
  MemoryCost cost = cost_of(runtime, job);
  if (cost.peak <= static_cast<double>(runtime.memory)) return cost;
  const Cluster cluster = cluster_of(runtime.comm);
  const auto nodes = fewest_nodes(job, cluster, limits_of(runtime));
  const bool is_limited =
      runtime.comm.any(runtime.memory < node_memory() / runtime.comm.node().size() &&
                       process_memory() < node_memory());
  fail("this job needs about {} of memory per rank, and each has {}{}; {}, or lower {}{}",
       format_size(cost.peak), format_size(static_cast<double>(runtime.memory)),
       is_limited ? " under its ulimit" : "",
       nodes ? fmt::format("run it on at least {} nodes like these", *nodes)
             : "give each rank more memory",
       runtime.given_budget ? fmt::format("{} or ", option::memory) : "", option::factors);
}

std::string describe_exchange(const PerSide<ExchangePlan>& plans, int ranks) {
  if (ranks == 1) return "none on one rank";
  return fmt::format("{}; {}", describe(plans.items, Side::items),
                     describe(plans.users, Side::users));
}

}  // namespace rankfold
