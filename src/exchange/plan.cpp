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
/// price of the cheapest plan. Within a node it is worth any price.
constexpr double allgather_allowance = 2;

/// A message takes as long as this many bytes: about 0.3 µs of a node's link at 100 Gbit/s.
constexpr double message_bytes = 4096;

/// What a byte or a message within a node costs, against one between nodes.
constexpr double local_price = 1.0 / 8;

/// What its owner keeps for a travelling row.
constexpr double route_bytes = 48;

Traffic priced(double bytes, double between_nodes, double messages) {
  if (bytes <= 0) return {};
  const double weighed = between_nodes + local_price * (bytes - between_nodes);
  return {bytes, between_nodes, weighed * (1 + messages * message_bytes / bytes)};
}

/// The letters that carry one row's probe and sums in a pass, between so many `stops`. Each strand
/// sets out from the owner and returns, unless that is where it is anyway.
double hops(const LengthClass& rows, double stops) {
  const double strands =
      rows.longest <= strand_length ? 1 : std::max(2.0, rows.mean() / strand_length + 0.5);
  return stops - 1 + strands * (1 - 1 / stops);
}

/// The memory of a rank that a plan may use.
struct Room {
  Count pool;
  Count batches;
  bool is_short;
};

class Planner {
 public:
  /// The ranks of each of `sharers` keep one pool.
  Planner(Side side, const RatingShape& ratings, std::span<const HalfSweepCost> costs,
          const Cluster& cluster, const Cluster& sharers, Room room)
      : updated_(ratings.lengths[side]),
        fixed_(ratings.lengths[other(side)]),
        fixed_rows_(static_cast<double>(ratings.rows[other(side)])),
        cluster_(cluster),
        sharers_(sharers),
        room_(room) {
    for (const HalfSweepCost& cost : costs) {
      if (cost.side != side) continue;
      widest_row_ = std::max<Count>(widest_row_, cost.fixed.bytes());
      row_bytes_ += cost.times * static_cast<double>(cost.fixed.bytes());
      hop_bytes_ += cost.times * cost.hop_bytes;
      half_sweeps_ += cost.times;
    }
    for (const LengthClass& rows : updated_) ratings_ += rows.ratings;
    const Count fair =
        longest_fair_row(static_cast<Count>(ratings_), cluster.ranks(), cluster.threads);
    fair_classes_ =
        std::ranges::upper_bound(updated_, fair, {}, &LengthClass::longest) - updated_.begin();
  }

  [[nodiscard]] ExchangePlan best(bool forces_allgather) {
    if (forces_allgather) fair_classes_ = updated_.size();
    const Grouping all = grouping(sharers_.nodes, 1);
    const ExchangePlan gathering = with_travel(all, fair_classes_, {});
    const bool fits = gathering.pool_bytes <= room_.pool;
    if (forces_allgather || cluster_.ranks() == 1 || (fits && nodes_ == 1))
      return completed(gathering, all);
    const ExchangePlan cheapest = cheapest_in_groups();
    const bool is_worth_it =
        gathering.traffic.price <= allgather_allowance * cheapest.traffic.price;
    return fits && (is_worth_it || room_.is_short) ? completed(gathering, all) : cheapest;
  }

 private:
  /// `count` groups of about equally many `units`, which are nodes or single ranks.
  struct Grouping {
    const Partition* units;
    int count;
    double smallest = INFINITY;  ///< In ranks.
    double largest = 0;
    double pools = 0;  ///< How many a fixed row is in, on average.

    [[nodiscard]] Count first_unit(Count group) const { return group * units->ranks() / count; }
    [[nodiscard]] Count end_of(Count group) const {
      return units->range(narrow<int>(first_unit(group + 1) - 1)).end;
    }
  };

  [[nodiscard]] Grouping grouping(const Partition& units, int count) const {
    Grouping groups{&units, count};
    for (int group = 0; group < count; ++group) {
      const auto size =
          static_cast<double>(groups.end_of(group) - (group > 0 ? groups.end_of(group - 1) : 0));
      const Count its_units = groups.first_unit(group + 1) - groups.first_unit(group);
      groups.smallest = std::min(groups.smallest, size);
      groups.largest = std::max(groups.largest, size);
      groups.pools += static_cast<double>(its_units) * size / ranks_;
    }
    return groups;
  }

  [[nodiscard]] static ExchangePlan completed(ExchangePlan plan, const Grouping& groups) {
    std::vector<Count> bounds{0};
    for (int group = 0; group < groups.count; ++group) bounds.push_back(groups.end_of(group));
    plan.groups = {Partition(std::move(bounds)), *groups.units};
    return plan;
  }

  /// Of the plans with several groups that have room.
  [[nodiscard]] ExchangePlan cheapest_in_groups() const {
    const Partition singles = Cluster::filling(cluster_.ranks(), 1);
    std::vector<Grouping> choices{grouping(singles, cluster_.ranks())};
    const int units = sharers_.nodes.ranks();
    for (int size = 1; units / size > 1; size += 1 + size / 16)
      choices.push_back(grouping(sharers_.nodes, units / size));
    // A last node with few ranks may do better to join the one before it.
    if (units > 2) choices.push_back(grouping(sharers_.nodes, units - 1));

    const auto cost = [&](const ExchangePlan& plan) {
      return std::pair(room_.is_short ? plan.index_bytes : 0, plan.traffic.price);
    };
    ExchangePlan best{.traffic = {.price = INFINITY}, .index_bytes = ~Count{0}};
    const Grouping* chosen = &choices.front();
    for (std::size_t at_home = 0; at_home <= fair_classes_; ++at_home) {
      const ExchangePlan fetching = in_batches(at_home);
      for (const Grouping& groups : choices) {
        if (!may_divide(at_home, groups.count)) continue;
        const ExchangePlan plan = with_travel(groups, at_home, fetching);
        if (plan.pool_bytes > room_.pool || cost(plan) >= cost(best)) continue;
        best = plan;
        chosen = &groups;
      }
    }
    return completed(best, *chosen);
  }

  /// Each rating of a batch may need a row in this batch, one in the next, and one on its way out.
  [[nodiscard]] Count bytes_per_batched_rating() const { return 3 * widest_row_ + 32; }

  [[nodiscard]] Count batch_ratings() const {
    const Count blocks =
        std::min(room_.batches, largest_batch_bytes) / bytes_per_batched_rating() / block_length;
    return std::max(blocks, Count{1}) * block_length;
  }

  /// Whether the first `at_home` classes may stay while the others travel through `groups`.
  ///
  /// A travelling row must have a rating for each group, so that no rank has more segments than
  /// ratings. A row that may travel must, if it overflows a batch and its sums take less room.
  [[nodiscard]] bool may_divide(std::size_t at_home, double groups) const {
    if (at_home < fair_classes_ && updated_[at_home].mean() < groups) return false;
    return std::ranges::none_of(std::span(updated_).first(at_home), [&](const LengthClass& rows) {
      return rows.longest > batch_ratings() && rows.mean() >= groups &&
             rows.mean() * row_bytes_ > hops(rows, groups) * hop_bytes_;
    });
  }

  /// The part of a plan that is for the first `at_home` classes of rows.
  [[nodiscard]] ExchangePlan in_batches(std::size_t at_home) const {
    ExchangePlan plan{.batch_ratings = std::max(batch_ratings(), longest_of(at_home))};
    double batched = 0;
    double squares = 0;
    for (const LengthClass& rows : std::span(updated_).first(at_home)) {
      batched += rows.ratings;
      squares += rows.ratings * rows.mean();
    }
    if (batched == 0) return plan;

    // Batches fall short by half a typical row, and each rank's last is half full. A batch needs a
    // fixed row with n ratings unless it misses all n.
    const auto limit = static_cast<double>(plan.batch_ratings);
    const double batches = std::max(ranks_, batched / (limit - squares / batched / 2) + ranks_ / 2);
    const double miss = std::log1p(-batched / batches / ratings_);
    for (const LengthClass& rows : fixed_)
      plan.fetched_rows -= batches * rows.rows * std::expm1(rows.mean() * miss);
    const double bytes = plan.fetched_rows * row_bytes_;
    plan.traffic = priced(bytes * (1 - 1 / ranks_), bytes * (1 - 1 / nodes_),
                          2 * half_sweeps_ * std::min(plan.fetched_rows, batches * (ranks_ - 1)));
    plan.batch_bytes =
        static_cast<Count>(std::min(limit, batched / ranks_)) * bytes_per_batched_rating();
    plan.index_bytes = static_cast<Count>(plan.fetched_rows / ranks_ * sizeof(RowNumber) +
                                          batches * 2 * sizeof(Count));
    return plan;
  }

  [[nodiscard]] Count longest_of(std::size_t classes) const {
    return classes == 0 ? 0 : updated_[classes - 1].longest;
  }

  /// Adds the pool, and the rows past the first `at_home` classes.
  [[nodiscard]] ExchangePlan with_travel(const Grouping& groups, std::size_t at_home,
                                         ExchangePlan plan) const {
    if (at_home < updated_.size()) plan.longest_at_home = longest_of(at_home);
    if (fair_classes_ < updated_.size()) plan.longest_in_lanes = longest_of(fair_classes_);
    Traffic in_lanes;
    double index = 0;
    for (std::size_t i = at_home; i < updated_.size(); ++i) {
      const LengthClass& rows = updated_[i];
      const bool is_in_lane = i < fair_classes_;
      plan.travelling_rows += rows.rows;
      index +=
          rows.rows * (route_bytes / ranks_ + sizeof(Count) / (is_in_lane ? groups.smallest : 1));
      (is_in_lane ? in_lanes : plan.traffic) += travel(rows, is_in_lane ? groups.count : ranks_);
    }
    // Every letter passes through the smallest group too.
    in_lanes.price *= ranks_ / groups.count / groups.smallest;
    plan.traffic += in_lanes;
    plan.index_bytes += static_cast<Count>(index);
    if (groups.largest == 1 || (groups.count > 1 && plan.travelling_rows == 0)) return plan;

    const double bytes = fixed_rows_ * row_bytes_;
    const double pools_per_node = std::min(groups.pools, sharers_.nodes.ranks() / nodes_);
    plan.traffic += priced(bytes * (groups.pools - (sharing_ranks_ > 1 ? 0 : 1)),
                           bytes * (groups.pools - pools_per_node),
                           2 * half_sweeps_ * ranks_ * (groups.pools - 1));
    const double pool = fixed_rows_ * groups.largest / ranks_ * static_cast<double>(widest_row_);
    plan.pool_bytes = static_cast<Count>(std::ceil(pool / sharing_ranks_));
    return plan;
  }

  [[nodiscard]] Traffic travel(const LengthClass& rows, double stops) const {
    const double bytes = rows.rows * hop_bytes_;
    const auto bundles_of_all = static_cast<double>(bundles_per_slot * slots_per_thread) *
                                cluster_.threads * ranks_ * rows.ratings / ratings_;
    const double bundles =
        std::min({rows.rows, rows.ratings / least_ratings_per_hop / stops, bundles_of_all});
    const double letters = std::max(bytes / letter_bytes, bundles * half_sweeps_);
    return priced(bytes * hops(rows, stops), bytes * hops(rows, std::min(stops, nodes_)),
                  2 * letters * hops(rows, stops));
  }

  const RowLengths& updated_;
  const RowLengths& fixed_;
  double fixed_rows_;
  const Cluster& cluster_;
  const Cluster& sharers_;
  Room room_;
  double ranks_ = cluster_.ranks();
  double nodes_ = cluster_.nodes.ranks();
  double sharing_ranks_ = sharers_.most_on_a_node();
  Count widest_row_ = 0;
  double ratings_ = 0;
  std::size_t fair_classes_ =
      0;  ///< Rows of the later ones would hold up the thread that has them.
  // Over all half-sweeps of a sweep.
  double row_bytes_ = 0;
  double hop_bytes_ = 0;
  double half_sweeps_ = 0;
};

}  // namespace

Partition Cluster::filling(Count ranks, Count ranks_per_node) {
  std::vector<Count> bounds{0};
  while (bounds.back() < ranks) bounds.push_back(std::min(ranks, bounds.back() + ranks_per_node));
  return Partition(std::move(bounds));
}

int Cluster::most_on_a_node() const {
  Count most = 0;
  for (int node = 0; node < nodes.ranks(); ++node) most = std::max(most, nodes.range(node).size());
  return narrow<int>(most);
}

Traffic& Traffic::operator+=(const Traffic& that) {
  bytes += that.bytes;
  between_nodes += that.between_nodes;
  price += that.price;
  return *this;
}

PerSide<ExchangePlan> plan_exchange(const RatingShape& ratings,
                                    std::span<const HalfSweepCost> costs, const Cluster& cluster,
                                    ExchangeLimits limits) {
  // Ranks keep pools of their own if these may be larger than one that they share.
  Count needed = limits.budget;
  if (limits.forces_allgather) {
    needed = 0;
    for (const HalfSweepCost& cost : costs)
      needed = std::max(needed, ratings.rows[other(cost.side)] * cost.fixed.bytes());
  }
  const bool shares = cluster.shared_bytes >= needed;
  const Cluster sharers{shares ? cluster.nodes : Cluster::filling(cluster.ranks(), 1)};
  const Count largest = std::min(limits.largest_pool, shares ? cluster.shared_bytes : ~Count{0});

  const auto plans_in = [&](Room room) {
    const auto plan = [&](Side side) {
      return Planner(side, ratings, costs, cluster, sharers, room).best(limits.forces_allgather);
    };
    return PerSide<ExchangePlan>{plan(Side::users), plan(Side::items)};
  };
  auto plans = plans_in({std::min(limits.budget, largest / sharers.most_on_a_node()), limits.budget,
                         limits.saves_memory});
  // The pool stays while batches are fetched.
  const Count pool = std::max(plans.users.pool_bytes, plans.items.pool_bytes);
  const Count batches = std::max(plans.users.batch_bytes, plans.items.batch_bytes);
  if (pool == 0 || batches == 0 || pool + batches <= limits.budget) return plans;
  const Count for_pool = std::min(pool, limits.budget - limits.budget / 8);
  return plans_in({for_pool, limits.budget - for_pool, limits.saves_memory});
}

std::string describe(const ExchangePlan& plan, Side side) {
  const std::string_view fixed = name_of(other(side));
  const Count bytes = plan.pool_bytes + plan.batch_bytes;
  const std::string size = format_size(static_cast<double>(bytes)) + " a rank";
  const std::string travelling = fmt::format("the sums of {} {} with over {}",
                                             format_count(static_cast<Count>(plan.travelling_rows)),
                                             name_of(side), plural(plan.longest_at_home, "rating"));
  if (plan.groups.count() == 1) {
    return fmt::format("{} by allgather ({}){}", fixed, size,
                       plan.is_plain() ? "" : ", with " + travelling + " shared out");
  }
  if (plan.travelling_rows == 0) return fmt::format("{} in batches ({})", fixed, size);
  const Count group_size = plan.groups.ranks_in(0).size();
  return fmt::format(
      "{} stay{} while {} travel{}{}", fixed,
      group_size > 1 ? fmt::format(" in groups of {} ranks", group_size) : "",
      plan.fetched_rows > 0 ? travelling : fmt::format("the sums of all {}", name_of(side)),
      plan.fetched_rows > 0 ? fmt::format(", and the others fetch {} in batches", fixed) : "",
      bytes > 0 ? " (" + size + ")" : "");
}

}  // namespace rankfold
