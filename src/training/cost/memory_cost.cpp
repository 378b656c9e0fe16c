#include "training/cost/memory_cost.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "data/packing/packing_assembler.hpp"
#include "data/statistics.hpp"
#include "models/common/basis.hpp"
#include "platform/resources.hpp"
#include "platform/scratch.hpp"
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
constexpr double bytes_per_id = 32;
constexpr double numbering_bytes = 100;
// What notes the order of the ratings that one rank sends to all shelves of another in a round.
constexpr double run_bytes = 512;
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
    Count working = feature_fit_bytes(job, part.tables) + own.copied_bytes;
    for (const Side side : both_sides)
      working += job.data.rows[side] * own.working_tables[side] * own.working_rows.bytes();
    most = std::max(most, held + working);
  }
  return static_cast<double>(most);
}

MemoryLimits limits_of(const Runtime& runtime) {
  return {runtime.memory, runtime.comm.min(std::min(node_memory(), process_memory())),
          runtime.given_budget, runtime.comm.min(address_space())};
}

RatingShape shape_of(const MemoryUse& job) {
  const RatingSummary& data = job.data;
  return {data.rows,
          job.lengths.value_or(PerSide<RowLengths>{even_lengths(data.rows.users, data.ratings),
                                                   even_lengths(data.rows.items, data.ratings)})};
}

/// The histories that a component gathers: each pick's item and marks, and a share of an index.
double history_bytes(const MemoryUse& job) {
  Count places_per_item = 0;
  for (const Component& component : job.components.all)
    places_per_item = std::max(places_per_item, component.method->footprint.places_per_item);
  const Count places = std::min(job.data.ratings, job.data.rows.items * places_per_item);
  return static_cast<double>(places * (bits_for(job.data.rows.items) + 5)) / 8;
}

/// What one rating takes, in bytes.
struct RatingBytes {
  PerSide<double> packed;  ///< In the rows of a side, with its time if they need that.
  double read;             ///< While it waits to be sorted by user,
  double turned;           ///< and by item.
  double plain;            ///< In the window that is being sorted.

  RatingBytes(const MemoryUse& job, const Cluster& cluster) {
    const RatingSummary& data = job.data;
    const auto bits = [](double things) { return std::log2(std::max(things, 1.0)) + 0.5; };
    const auto users = static_cast<double>(data.rows.users);
    const auto items = static_cast<double>(data.rows.items);
    const auto ratings = static_cast<double>(std::max(data.ratings, Count{1}));
    const double time = stored_time_bytes(data.times);
    const double used_time = job.components.use_times ? time : 0;
    const double value_bits = data.levels.empty() ? 32 : bits_for(data.levels.size());
    const RatingShape shape = shape_of(job);
    for (const Side side : both_sides) {
      // The widest gap of a block is about six times the mean, and its start takes half a bit.
      const double columns = side == Side::users ? items : users;
      double column_bits = 0.5;
      for (const LengthClass& rows : shape.lengths[side])
        column_bits += rows.ratings / ratings * bits(columns / std::max(1.0, rows.mean() / 6));
      packed[side] = (column_bits + value_bits) / 8 + (side == Side::users ? time : used_time);
    }

    // Only a sixteenth of the rows share a shelf, and one rank turns a few users at a time.
    const double waiting_bits =
        std::min(32.0, data.levels.size() <= 16 ? value_bits + 1 : 2 * value_bits);
    const auto round = static_cast<double>(round_length(1, cluster.threads));
    const double senders = cluster.ranks() > 1 ? users : std::min(users, round * users / ratings);
    read = (bits(users / 16) + bits(items) + waiting_bits) / 8 + time;
    turned = (bits(items / 16 / cluster.ranks()) + bits(senders) + waiting_bits) / 8 + used_time;
    plain =
        static_cast<double>(sizeof(RowNumber) + (data.levels.empty() ? sizeof(float) : 1)) + time;
  }
};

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

/// The cost with the ratings in memory, or else in scratch files.
MemoryCost cost_with(const MemoryUse& job, const Cluster& cluster, const MemoryLimits& memory,
                     bool spills) {
  const auto available = static_cast<double>(memory.per_rank);
  const double share = 1.0 / cluster.ranks();
  const double ratings = share * static_cast<double>(job.data.ratings);
  const double rows = share * static_cast<double>(job.data.rows.users + job.data.rows.items);
  const RatingBytes each(job, cluster);
  const double features =
      share * static_cast<double>(job.data.features.users.values + job.data.features.items.values);
  const double by_user = ratings * each.packed.users;
  const double both_ways = by_user + ratings * each.packed.items;

  MemoryCost cost{.ratings = (spills ? 0 : both_ways) +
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
      exchange_within(job, cluster, memory, resident(), spills ? 0 : by_user * (1 - job.holdout));
  cost.ratings += exchange.placed;
  cost.exchange = exchange.buffers;
  cost.limits = exchange.limits;
  cost.plans = exchange.plans;
  cost.traffic = exchange.traffic;

  const double waiting = share * static_cast<double>(job.waiting_parts * widest_part_bytes(job));
  cost.holds_parts = resident() + cost.exchange + 4 * waiting <= available;
  if (cost.holds_parts) cost.factors += waiting;

  const double window =
      each.plain * std::min(ratings, static_cast<double>(PackingAssembler::window_length(
                                         std::llround(ratings), cluster.threads, memory.per_rank)));
  const double round =
      routing_bytes *
      std::min(ratings, static_cast<double>(round_length(cluster.ranks(), cluster.threads)));
  // The ratings by item grow as those that wait for them go.
  const double turning = ratings * std::max(0.0, each.turned - each.packed.items);
  const double placing = resident() - cost.factors + window + round + (spills ? 0 : turning);
  // They take the place of the ratings by item.
  const double histories = std::max(0.0, share * history_bytes(job) - (both_ways - by_user));
  cost.peak = std::max(resident() + cost.exchange + (spills ? 0 : histories), placing);
  if (spills) {
    cost.spilled = both_ways + (cost.plans.users.is_plain() ? 0 : by_user);
    cost.scratch = cost.spilled + std::max(turning, histories);
    if (cost.peak + cost.scratch > static_cast<double>(memory.address_space))
      cost.peak += cost.scratch;
  }
  if (!job.reads_text) return cost;

  const double runs = ratings * run_bytes * cluster.ranks() /
                      static_cast<double>(round_length(cluster.ranks(), cluster.threads));
  const double reading = runs + program + reader_bytes + parser_bytes * cluster.threads +
                         std::max(rows * numbering_bytes, cost.ids + window);
  const double read = ratings * each.read;
  const double held = std::clamp(ScratchFiles::usual_share * (available - reading), 0.0, read);
  cost.peak = std::max(cost.peak, reading + held);
  cost.scratch = std::max(cost.scratch, held < read ? std::max(read - held, by_user) : 0);
  return cost;
}

}  // namespace

PerSide<RowLengths> lengths_of(const Communicator& comm, const PerSide<Dictionary>& ids) {
  return {lengths_of(comm, ids.users.own_counts()), lengths_of(comm, ids.items.own_counts())};
}

MemoryCost cost_of(const MemoryUse& job, const Cluster& cluster, const MemoryLimits& memory) {
  const auto available = static_cast<double>(memory.per_rank);
  MemoryCost cost = cost_with(job, cluster, memory, false);
  if (cost.peak <= available && cost.peak - cost.exchange <= safe_share * available) return cost;
  MemoryCost spilling = cost_with(job, cluster, memory, true);
  return spilling.peak <= available ? spilling : cost;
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
    const MemoryCost cost = cost_of(job, cluster, memory);
    return cost.spills() || cost.peak > static_cast<double>(memory.per_rank);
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
  fail(
      "this job needs about {} of memory per rank with its ratings in scratch files, and each has "
      "{}{}; {}, or lower {}{}",
      format_size(cost_with(job, cluster, limits_of(runtime), true).peak),
      format_size(static_cast<double>(runtime.memory)), is_limited ? " under its ulimit" : "",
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
