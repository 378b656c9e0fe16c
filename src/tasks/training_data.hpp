#pragma once

#include <optional>

#include "data/holdout.hpp"
#include "training/validation.hpp"

namespace rankfold {

/// The ratings that one training run learns from, both ways round, and those it is validated on.
class TrainingData {
 public:
  /// All of `ratings`, or those that `rule` does not hold out. Collective.
  TrainingData(const Communicator& comm, const Ratings& ratings, std::optional<HoldoutRule> rule,
               std::optional<RatingMatrix> validation, Count budget);

  Engine& engine() { return *engine_; }
  [[nodiscard]] const Validation* validation() const { return validation_.get(); }

 private:
  RatingMatrix remaining_;
  RatingMatrix by_item_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Validation> validation_;
};

}  // namespace rankfold
