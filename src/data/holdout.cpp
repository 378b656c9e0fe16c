#include "data/holdout.hpp"

#include "comm/router.hpp"
#include "core/hash.hpp"
#include "kernels/sort.hpp"

namespace rankfold {

Holdout hold_out(const Communicator& comm, const Ratings& ratings, HoldoutRule rule) {
  const RatingMatrix& all = ratings.by_user;
  const auto is_drawn = [&](const Entry& entry, Count /*position*/ = 0) {
    // Another stream than that of `split`, whose training part would have nothing left to draw.
    const double fraction = hash_fraction(~rule.seed, entry.row, entry.column);
    return rule.from <= fraction && fraction < rule.to;
  };
  const RatingMatrix drawn = all.filtered(is_drawn);

  // A user or item whose ratings were all drawn gets the first of them back.
  const Dictionary& items = ratings.ids.items;
  const RatingMatrix drawn_by_item =
      transpose(comm, drawn, items.rows(), count_columns(comm, drawn, items.rows()));
  std::vector<std::uint64_t> pairs;
  for (std::size_t i = 0; i < items.own().size(); ++i) {
    const Range row = drawn_by_item.positions(i);
    if (row.empty() || row.size() < items.own_counts()[i]) continue;
    pairs.push_back(kernels::pack(drawn_by_item.columns[row.begin], items.own().begin + i));
  }
  for (std::size_t i = 0; i < all.rows.size(); ++i) {
    const Range row = drawn.positions(i);
    if (row.empty() || row.size() < all.positions(i).size()) continue;
    pairs.push_back(kernels::pack(all.rows.begin + i, drawn.columns[row.begin]));
  }
  const Router router(comm, pairs.size(), [&](std::size_t i) {
    return ratings.ids.users.rows().owner(kernels::major_of(pairs[i]));
  });
  auto returned = router.send([&](std::size_t i) { return pairs[i]; });
  kernels::sort(returned);

  const auto is_returned = [&](const Entry& entry) {
    return std::ranges::binary_search(returned, kernels::pack(entry.row, entry.column));
  };
  return {all.filtered(
              [&](const Entry& entry, Count) { return !is_drawn(entry) || is_returned(entry); }),
          drawn.filtered([&](const Entry& entry, Count) { return !is_returned(entry); })};
}

}  // namespace rankfold
