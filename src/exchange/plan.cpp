#include "exchange/plan.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/units.hpp"
#include "solvers/rating_run.hpp"

namespace rankfold {
namespace {

/// Larger batches would fetch hardly fewer rows.
constexpr Count largest_batch_bytes = Count{256} << 20U;

/// An allgather lets a row stay in cache for all its passes, which is worth this many times the
/// bytes of the leanest plan. Within a node it is worth any number.
constexpr double allgather_allowance = 2;

class Planner {
 public:
  Planner(Side side, const RatingShape& ratings, std::span<const HalfSweepCost> costs,
          Cluster cluster, Count budget)
      : updated_(ratings.lengths[side]),
        fixed_(ratings.lengths[other(side)]),
        fixed_rows_(ratings.rows[other(side)]),
        cluster_(cluster),
        budget_(budget) {
    for (const HalfSweepCost& cost : costs) {
      if (cost.side != side) continue;
      widest_row_ = std::max<Count>(widest_row_, cost.fixed.bytes());
      row_bytes_ += cost.times * static_cast<double>(cost.fixed.bytes());
      hop_bytes_ += cost.times * cost.hop_bytes;
    }
    for (const LengthClass& rows : updated_) ratings_ += rows.ratings;
  }

  /// With `spreads`, rows that would hold up one thread travel, to wherever there is least to do.
  [[nodiscard]] ExchangePlan allgather(bool spreads) const {
    const Count fair =
        longest_fair_row(static_cast<Count>(ratings_), Count(cluster_.ranks) * cluster_.threads);
    const auto first_long = std::ranges::upper_bound(updated_, fair, {}, &LengthClass::longest);
    ExchangePlan plan =
        with_travel(cluster_.ranks, spreads ? first_long - updated_.begin() : updated_.size());
    plan.bytes += pooling_bytes(cluster_.ranks);
    plan.buffer_bytes = pool_bytes(cluster_.ranks);
    return plan;
  }

  /// Of the plans with several groups that fit the budget, the one that moves the fewest bytes.
  [[nodiscard]] ExchangePlan leanest() const {
    ExchangePlan best{.bytes = INFINITY};
    for (int group_size = 1; group_size < cluster_.ranks; ++group_size) {
      if (cluster_.ranks % group_size != 0 || pool_bytes(group_size) > budget_) continue;
      for (std::size_t at_home = 0; at_home <= updated_.size(); ++at_home) {
        if (at_home > 0 && !may_stay(updated_[at_home - 1], group_size)) break;
        const ExchangePlan plan = in_groups(group_size, at_home);
        if (plan.bytes < best.bytes) best = plan;
      }
    }
    return best;
  }

 private:
  [[nodiscard]] Count pool_bytes(int group_size) const {
    return group_size == 1 ? 0 : divide_up(fixed_rows_ * group_size, cluster_.ranks) * widest_row_;
  }

  [[nodiscard]] double pooling_bytes(int group_size) const {
    return (group_size - 1) * static_cast<double>(fixed_rows_) * row_bytes_;
  }

  /// Each rating of a batch may need a row in this batch, one in the next, and one on its way out.
  [[nodiscard]] Count bytes_per_batched_rating() const { return 3 * widest_row_ + 32; }

  [[nodiscard]] Count batch_ratings() const {
    const Count blocks =
        std::min(budget_, largest_batch_bytes) / bytes_per_batched_rating() / block_length;
    return std::max(blocks, Count{1}) * block_length;
  }

  /// The messages that carry one row's probe and sums in a pass. They go from group to group, and
  /// each strand sets out from the owner and returns, unless that is where it is anyway.
  [[nodiscard]] double hops(const LengthClass& rows, int group_size) const {
    const double groups = cluster_.ranks / group_size;  // NOLINT(bugprone-integer-division)
    if (rows.longest <= strand_length) return groups - 1 / groups;
    const double strands = std::max(2.0, rows.mean() / strand_length + 0.5);
    return groups - 1 + strands * (1 - 1.0 / cluster_.ranks);
  }

  /// A row at home must fit a batch, unless its neighbours take less room than its sums would.
  [[nodiscard]] bool may_stay(const LengthClass& rows, int group_size) const {
    return rows.longest <= batch_ratings() ||
           rows.mean() * row_bytes_ <= hops(rows, group_size) * hop_bytes_;
  }

  /// The first `at_home` classes of rows stay, and the others travel.
  [[nodiscard]] ExchangePlan with_travel(int group_size, std::size_t at_home) const {
    ExchangePlan plan{.group_size = group_size};
    if (at_home < updated_.size())
      plan.longest_at_home = at_home == 0 ? 0 : updated_[at_home - 1].longest;
    for (const LengthClass& rows : std::span(updated_).subspan(at_home)) {
      plan.travelling_rows += rows.rows;
      plan.bytes += rows.rows * hops(rows, group_size) * hop_bytes_;
    }
    return plan;
  }

  [[nodiscard]] ExchangePlan in_groups(int group_size, std::size_t at_home) const {
    ExchangePlan plan = with_travel(group_size, at_home);
    if (plan.travelling_rows > 0) {
      plan.bytes += pooling_bytes(group_size);
      plan.buffer_bytes = pool_bytes(group_size);
    }
    plan.batch_ratings = std::max(batch_ratings(), at_home > 0 ? updated_[at_home - 1].longest : 0);

    double batched = 0;
    double squares = 0;
    for (const LengthClass& rows : std::span(updated_).first(at_home)) {
      batched += rows.ratings;
      squares += rows.ratings * rows.mean();
    }
    if (batched == 0) return plan;

    // Batches fall short by half a typical row, and each rank's last is half full. A batch needs a
    // fixed row with n ratings unless it misses all n.
    const double ranks = cluster_.ranks;
    const auto limit = static_cast<double>(plan.batch_ratings);
    const double batches = std::max(ranks, batched / (limit - squares / batched / 2) + ranks / 2);
    const double miss = std::log1p(-batched / batches / ratings_);
    for (const LengthClass& rows : fixed_) {
      plan.fetched_rows -= batches * rows.rows * std::expm1(rows.mean() * miss);
    }
    plan.bytes += plan.fetched_rows * (1 - 1 / ranks) * row_bytes_;
    const auto in_a_batch = static_cast<Count>(std::min(limit, batched / ranks));
    plan.buffer_bytes = std::max(plan.buffer_bytes, in_a_batch * bytes_per_batched_rating());
    return plan;
  }

  const RowLengths& updated_;
  const RowLengths& fixed_;
  Count fixed_rows_;
  Cluster cluster_;
  Count budget_;
  Count widest_row_ = 0;
  double ratings_ = 0;
  // Over all half-sweeps of a sweep.
  double row_bytes_ = 0;
  double hop_bytes_ = 0;
};

}  // namespace

ExchangePlan plan_exchange(Side side, const RatingShape& ratings,
                           std::span<const HalfSweepCost> costs, Cluster cluster,
                           ExchangeLimits limits) {
  const Planner planner(side, ratings, costs, cluster, limits.budget);
  const ExchangePlan gathering = planner.allgather(!limits.forces_allgather);
  if (limits.forces_allgather || cluster.ranks == 1) return gathering;
  const bool fits = gathering.buffer_bytes <= limits.budget;
  if (fits && cluster.is_one_node) return gathering;
  const ExchangePlan leanest = planner.leanest();
  return fits && gathering.bytes <= allgather_allowance * leanest.bytes ? gathering : leanest;
}

std::string describe(const ExchangePlan& plan, Side side, int ranks) {
  const std::string_view fixed = name_of(other(side));
  const std::string size = format_size(static_cast<double>(plan.buffer_bytes));
  const std::string travelling = fmt::format("the sums of {} {} with over {}",
                                             format_count(static_cast<Count>(plan.travelling_rows)),
                                             name_of(side), plural(plan.longest_at_home, "rating"));
  if (plan.group_size == ranks) {
    return fmt::format("{} by allgather ({}){}", fixed, size,
                       plan.is_plain() ? "" : ", with " + travelling + " shared out");
  }
  if (plan.travelling_rows == 0) return fmt::format("{} in batches ({})", fixed, size);
  return fmt::format(
      "{} stay{} while {} travel{}{}", fixed,
      plan.group_size > 1 ? fmt::format(" in groups of {} ranks", plan.group_size) : "",
      plan.fetched_rows > 0 ? travelling : fmt::format("the sums of all {}", name_of(side)),
      plan.fetched_rows > 0 ? fmt::format(", and the others fetch {} in batches", fixed) : "",
      plan.buffer_bytes > 0 ? " (" + size + ")" : "");
}

}  // namespace rankfold
