#include "data/splits/holdout.hpp"

#include <cmath>

#include "comm/router.hpp"
#include "core/hash.hpp"
#include "data/rating_view.hpp"
#include "kernels/sort.hpp"

namespace rankfold {
namespace {

/// For each item whose ratings are all in `drawn`, the first of them, as a packed pair at the rank
/// of its user. Collective.
Buffer<std::uint64_t> first_of_lost_items(const Communicator& comm, const RatingMatrix& drawn,
                                          const PerSide<Dictionary>& ids) {
  const Range own = ids.items.own();
  std::vector<Count> counts(own.size());
  std::vector<RowNumber> first_users(own.size(), no_row);
  in_rounds(comm, drawn.size(), round_length(comm), [&](Range chunk) {
    const Buffer<Entry> mine = drawn.entries(chunk);
    const Router router(comm, mine.size(),
                        [&](std::size_t i) { return ids.items.rows().owner(mine[i].column); });
    for (const Entry& entry : router.send([&](std::size_t i) { return mine[i]; })) {
      const std::size_t i = entry.column - own.begin;
      ++counts[i];
      first_users[i] = std::min(first_users[i], entry.row);
    }
  });
  std::vector<std::uint64_t> pairs;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (counts[i] > 0 && counts[i] >= ids.items.own_counts()[i]) {
      pairs.push_back(kernels::pack(first_users[i], own.begin + i));
    }
  }
  const Router router(comm, pairs.size(), [&](std::size_t i) {
    return ids.users.rows().owner(kernels::major_of(pairs[i]));
  });
  return router.send([&](std::size_t i) { return pairs[i]; });
}

}  // namespace

bool HoldoutRule::draws(RowNumber user, RowNumber item) const {
  // Another stream than that of a random split, whose training part would have nothing to draw.
  const double fraction = hash_fraction(~seed, user, item);
  return from <= fraction && fraction < to;
}

Holdout hold_out(const Communicator& comm, const Ratings& ratings, HoldoutRule rule,
                 bool is_second_draw) {
  const RatingMatrix& all = ratings.by_user;
  RatingMask is_held =
      all.where([&](const Entry& entry, Count) { return rule.draws(entry.row, entry.column); });
  const RatingMatrix drawn = all.selected(is_held);
  // The training part of a fold lacks what this seed would draw, so it needs another.
  const double expected = (rule.to - rule.from) * static_cast<double>(ratings.summary.ratings);
  const double shortfall = expected - static_cast<double>(comm.sum(drawn.size()));
  if (shortfall > std::max(6 * std::sqrt(expected), expected / 10) && !is_second_draw)
    return hold_out(comm, ratings, {~rule.seed + 0x9E3779B97F4A7C15, rule.from, rule.to}, true);

  // A user or item whose ratings were all drawn gets the first of them back.
  for (std::size_t i = 0; i < all.rows.size(); ++i) {
    const Range row = all.positions(i);
    if (!row.empty() && drawn.positions(i).size() == row.size()) is_held[row.begin] = false;
  }
  for (const std::uint64_t pair : first_of_lost_items(comm, drawn, ratings.ids)) {
    const Range row = all.positions(kernels::major_of(pair) - all.rows.begin);
    const Buffer<RowNumber> columns = all.columns.read(row);
    is_held[row.begin +
            (std::ranges::lower_bound(columns, kernels::minor_of(pair)) - columns.begin())] = false;
  }
  RatingMatrix held_out = all.selected(is_held);
  return {std::move(is_held), std::move(held_out)};
}

}  // namespace rankfold
