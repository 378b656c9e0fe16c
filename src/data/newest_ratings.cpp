#include "data/newest_ratings.hpp"

#include "comm/router.hpp"
#include "kernels/sort.hpp"

namespace rankfold {

void NewestRatings::add(const RatingBatch& batch) {
  const Dictionary& users = ratings_.ids.users;
  const auto rows = users.find(comm_, batch.ids.users);
  const auto columns = ratings_.ids.items.find(comm_, batch.ids.items);
  const Router router(comm_, batch.entries.size(), [&](std::size_t i) {
    return users.rows().owner(rows[batch.entries[i].row]);
  });
  const auto asked = router.send([&](std::size_t i) {
    return kernels::pack(rows[batch.entries[i].row], columns[batch.entries[i].column]);
  });
  const auto is_contested =
      router.reply([&](std::size_t j) { return std::ranges::binary_search(contested_, asked[j]); });
  builder_.add(batch.filtered([&](std::size_t i) { return is_contested[i]; }));
}

bool NewestRatings::finish() && {
  const Ratings newest = std::move(builder_).finish(Repeats::last_stands);
  const RatingMatrix standing =
      match(comm_, newest, ratings_.ids).to_matrix(comm_, ratings_.ids.users.rows());
  RatingMatrix& all = ratings_.by_user;
  all.values.expand();
  for (std::size_t i = 0; i < all.rows.size(); ++i) {
    const auto columns = all.columns_at(all.positions(i));
    for (Count at = standing.offsets[i]; at < standing.offsets[i + 1]; ++at) {
      const auto place = std::ranges::lower_bound(columns, standing.columns[at]) - columns.begin();
      all.values.floats[all.offsets[i] + place] = standing.values[at];
    }
  }
  all.values.compact(comm_);
  ratings_.summarise(comm_);
  return newest.summary.times.known == newest.summary.ratings;
}

}  // namespace rankfold
