#include "training/loop/training_data.hpp"

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

TrainingData::TrainingData(const Communicator& comm, const Ratings& ratings, const Method& method,
                           std::optional<HoldoutRule> rule, std::optional<RatingMatrix> validation,
                           ExchangeLimits limits) {
  RatingView by_user{&ratings.by_user};
  if (rule) {
    Holdout holdout = hold_out(comm, ratings, *rule);
    is_held_ = std::move(holdout.is_held);
    by_user.left_out = &is_held_;
    validation = std::move(holdout.held_out);
  }
  engine_ = std::make_unique<Engine>(
      comm, PerSide<RatingView>{by_user, by_user.transposed()},
      PerSide<Partition>{ratings.ids.users.rows(), ratings.ids.items.rows()},
      method.traits().half_sweeps, limits);
  for (const Side side : both_sides) {
    if (!ratings.features[side]) continue;
    const Method& taker =
        method.feature_prior() != nullptr ? method : method.for_part(interest_part);
    engine_->add_features(side, *ratings.features[side], taker.tables(0)[0].shape.k);
  }
  if (!validation) return;
  validation_ = std::make_unique<Validation>(comm, *engine_, method, std::move(*validation),
                                             by_user, limits.budget);
  if (validation_->size() == 0)
    refuse("there are too few ratings to hold any out; raise {}", option::holdout);
}

}  // namespace rankfold
