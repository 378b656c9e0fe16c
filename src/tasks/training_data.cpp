#include "tasks/training_data.hpp"

#include "core/error.hpp"

namespace rankfold {

TrainingData::TrainingData(const Communicator& comm, const Ratings& ratings,
                           std::optional<HoldoutRule> rule, std::optional<RatingMatrix> validation,
                           Count budget) {
  const PerSide<Partition> rows{ratings.ids.users.rows(), ratings.ids.items.rows()};
  if (rule) {
    Holdout parts = hold_out(comm, ratings, *rule);
    remaining_ = std::move(parts.training);
    validation = std::move(parts.held_out);
    by_item_ = transpose(comm, remaining_, rows.items, count_columns(comm, remaining_, rows.items));
  } else {
    by_item_ = ratings.by_item(comm);
  }
  const RatingMatrix& by_user = rule ? remaining_ : ratings.by_user;
  engine_ = std::make_unique<Engine>(comm, PerSide<const RatingMatrix*>{&by_user, &by_item_}, rows,
                                     budget);
  if (!validation) return;
  validation_ = std::make_unique<Validation>(comm, std::move(*validation), by_user, budget);
  if (validation_->size() == 0)
    refuse("there are too few ratings to hold any out; raise --holdout");
}

}  // namespace rankfold
