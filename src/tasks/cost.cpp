#include "tasks/cost.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/hash.hpp"
#include "core/parallel.hpp"
#include "core/units.hpp"
#include "data/ratings_builder.hpp"

namespace rankfold {
namespace {

constexpr double mebibyte = 1 << 20;

// Measured: the program with MPI and HDF5, the blocks that a thread parses, and an id of about
// eight bytes with its offsets and counts, in training and while ids are being numbered.
constexpr double program_bytes = 32 * mebibyte;
constexpr double parser_bytes = 12 * mebibyte;
constexpr double bytes_per_id = 40;
constexpr double numbering_bytes = 100;

/// The widest row of a side in any stage.
RowShape widest(const Model& model, std::size_t table) {
  RowShape shape;
  for (std::size_t stage = 0; stage < model.traits().stages; ++stage) {
    shape = std::max(shape, model.tables(stage)[table].shape,
                     [](RowShape a, RowShape b) { return a.bytes() < b.bytes(); });
  }
  return shape;
}

ExchangePlan exchange_of(const Workload& job, Side fixed, Count ranks, Count budget) {
  return ExchangePlan::choose(job.data.rows[fixed],
                              widest(job.model, static_cast<std::size_t>(fixed)),
                              static_cast<int>(ranks), budget);
}

double factor_bytes(const Workload& job) {
  const Traits& traits = job.model.traits();
  const std::vector<TableSpec> tables = job.model.tables(0);
  Count bytes = 0;
  for (std::size_t t = 0; t < tables.size(); ++t) {
    bytes +=
        job.data.rows[tables[t].side] * widest(job.model, t).bytes() * (job.keeps_best ? 2 : 1);
  }
  for (const Side side : both_sides) {
    bytes += job.data.rows[side] * traits.working_rows.bytes() * traits.working_tables[side];
  }
  return static_cast<double>(bytes);
}

/// Σ term(n) over a side's rows, where n is the row's number of ratings.
template <class Term>
double sum_over_rows(const Communicator& comm, const RatingSummary& data,
                     const PerSide<Dictionary>* ids, Side side, Term term) {
  const auto rows = static_cast<double>(data.rows[side]);
  if (ids == nullptr) return rows * term(static_cast<double>(data.ratings) / rows);
  ExactSum sum;
  for (const Count count : (*ids)[side].own_counts()) sum += term(static_cast<double>(count));
  return comm.sum(sum);
}

}  // namespace

MemoryCost memory_cost(const Workload& job, Count ranks, Count available,
                       std::optional<Count> budget) {
  const double share = 1 / static_cast<double>(ranks);
  const double ratings = share * static_cast<double>(job.data.ratings);
  const double rows = share * static_cast<double>(job.data.rows.users + job.data.rows.items);
  const auto stored =
      static_cast<double>(sizeof(RowNumber) + (job.data.levels.empty() ? sizeof(float) : 1));

  MemoryCost cost{ratings * stored * (job.holds_out ? 3 : 2), rows * bytes_per_id,
                  share * factor_bytes(job)};
  const double resident = program_bytes + cost.ratings + cost.ids + cost.factors;
  const double spare = std::max(0.0, static_cast<double>(available) - resident);
  cost.budget = budget.value_or(std::min(available / 4, static_cast<Count>(0.8 * spare)));
  for (const Side fixed : both_sides) {
    cost.exchange =
        std::max(cost.exchange,
                 static_cast<double>(exchange_of(job, fixed, ranks, cost.budget).buffer_bytes));
  }

  // While the ratings are sorted by item, their values are floats.
  const double transposing = program_bytes + cost.ratings + cost.ids +
                             (job.data.levels.empty() ? 0 : ratings * sizeof(float));
  const double reading = program_bytes + parser_bytes * thread_count() +
                         std::max(ratings * sizeof(Entry) + rows * numbering_bytes,
                                  ratings * RatingsBuilder::peak_bytes_per_rating + cost.ids);
  cost.peak = std::max({resident + cost.exchange, transposing, job.reads_text ? reading : 0});
  return cost;
}

std::optional<Count> fewest_nodes(const Workload& job, Count ranks_per_node, Count node_memory,
                                  std::optional<Count> budget) {
  const Count available = node_memory / ranks_per_node;
  for (Count nodes = 1; nodes * ranks_per_node <= bucket_count; ++nodes) {
    if (memory_cost(job, nodes * ranks_per_node, available, budget).peak <=
        static_cast<double>(available))
      return nodes;
  }
  return std::nullopt;
}

double sweep_traffic(const Communicator& comm, const Workload& job, Count ranks, Count budget,
                     const PerSide<Dictionary>* ids) {
  const auto ratings = static_cast<double>(job.data.ratings);
  const auto others = static_cast<double>(ranks - 1);
  double bytes = 0;
  for (const Side fixed : both_sides) {
    const ExchangePlan plan = exchange_of(job, fixed, ranks, budget);
    if (plan.kind != ExchangePlan::Kind::batches) {
      bytes += others * static_cast<double>(plan.buffer_bytes);
      continue;
    }
    // A row that is longer than a batch fetches all its neighbours on every pass.
    const auto limit = static_cast<double>(plan.batch_ratings);
    const auto sum_updated = [&](auto term) {
      return sum_over_rows(comm, job.data, ids, other(fixed), term);
    };
    const double streamed = sum_updated([&](double n) { return n > limit ? n : 0; });
    double fetched = streamed * job.model.traits().passes;

    // The other rows fill batches, short by half a typical row. A batch needs a fixed row with n
    // ratings unless it misses all n.
    if (const double batched = ratings - streamed; batched > 0) {
      const double typical = sum_updated([&](double n) { return n > limit ? 0 : n * n; }) / batched;
      const double batches =
          std::max(others + 1, batched / (limit - typical / 2) + (others + 1) / 2);
      const double miss = std::log1p(-batched / batches / ratings);
      fetched += batches * sum_over_rows(comm, job.data, ids, fixed,
                                         [&](double n) { return -std::expm1(n * miss); });
    }
    const Count row_bytes =
        widest(job.model, static_cast<std::size_t>(fixed)).bytes() + sizeof(RowNumber);
    bytes += fetched * others / (others + 1) * static_cast<double>(row_bytes);
  }
  return bytes;
}

std::string describe_exchange(const Workload& job, Count ranks, Count budget) {
  if (ranks == 1) return "none on one rank";
  const auto describe = [&](Side fixed) {
    const ExchangePlan plan = exchange_of(job, fixed, ranks, budget);
    return fmt::format("{} {} ({})", name_of(fixed),
                       plan.kind == ExchangePlan::Kind::batches ? "in batches" : "by allgather",
                       format_size(static_cast<double>(plan.buffer_bytes)));
  };
  return fmt::format("{}, {}", describe(Side::users), describe(Side::items));
}

}  // namespace rankfold
