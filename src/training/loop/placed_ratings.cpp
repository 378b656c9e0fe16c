#include "training/loop/placed_ratings.hpp"

#include <malloc.h>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

PlacedRatings::PlacedRatings(const Runtime& runtime, const Ratings& ratings, Feedback feedback,
                             const Bulk& bulk, const Components& components,
                             std::optional<HoldoutRule> rule,
                             std::optional<RatingMatrix> validation, const MemoryCost& cost)
    : scratch_(runtime, cost.spills() ? 0 : safe_share) {
  const Communicator& comm = runtime.comm;
  const ExchangeLimits limits = cost.limits;
  if (cost.spills()) comm.agree([&] { ratings.by_user.spill(); });
  RatingView by_user{.matrix = &ratings.by_user, .shows_times = components.use_times};
  const PerSide<Partition> rows{ratings.ids.users.rows(), ratings.ids.items.rows()};
  if (rule) {
    Holdout holdout = hold_out(comm, ratings, *rule);
    is_left_out_ = std::move(holdout.is_held);
    validation = std::move(holdout.held_out);
  }
  if (!bulk.is_all()) {
    const auto is_of_bot = [&](const Entry& entry, Count) {
      return bulk.counts.users[entry.row - ratings.by_user.rows.begin] == 0;
    };
    of_bots_ = {ratings.by_user.filtered(is_of_bot), empty_rows(ratings.by_user.rows)};
    if (!by_user.shows_times) of_bots_.users.times = {};
    bots_ = std::make_unique<Engine>(
        comm, PerSide<RatingView>{{&of_bots_.users}, RatingView{&of_bots_.items}.transposed()},
        rows, components.half_sweeps(true), limits);
    is_left_out_.resize(ratings.by_user.size());
    const std::vector<bool> outside = bulk.outside(ratings.by_user);
    std::transform(outside.begin(), outside.end(), is_left_out_.begin(), is_left_out_.begin(),
                   std::logical_or());
    if (validation) validation = validation->filtered(std::not_fn(is_of_bot));
  }
  if (rule || !bulk.is_all()) by_user.left_out = &is_left_out_;
  if (feedback == Feedback::counts && ratings.summary.cancelled > 0) {
    is_left_out_ = ratings.by_user.where(
        [&](const Entry& entry, Count at) { return entry.value == 0 || !by_user.has(at); });
    by_user.left_out = &is_left_out_;
  }
  engine_ = std::make_unique<Engine>(comm, PerSide<RatingView>{by_user, by_user.transposed()}, rows,
                                     components.half_sweeps(), limits);
  for (const Side side : both_sides) {
    if (ratings.features[side])
      engine_->add_features(side, *ratings.features[side], components.feature_factors());
  }
  malloc_trim(0);  // What placing has freed would otherwise lie beside the factors.
  if (!validation) return;
  if (!by_user.shows_times) validation->times = {};
  validation_ = std::make_unique<Validation>(comm, *engine_, components.main(),
                                             std::move(*validation), by_user, limits.budget);
  if (validation_->size() == 0)
    refuse("there are too few ratings to hold any out; raise {}", option::holdout);
}

}  // namespace rankfold
