#pragma once

#include <optional>

#include "data/holdout.hpp"
#include "training/loop/validation.hpp"

namespace rankfold {

/// The ratings that one training run learns from, both ways round, and those it is validated on.
class TrainingData {
 public:
  /// All of `ratings`, or those that `rule` does not hold out. Collective.
  TrainingData(const Communicator& comm, const Ratings& ratings, const Method& method,
               std::optional<HoldoutRule> rule, std::optional<RatingMatrix> validation,
               ExchangeLimits limits);

  Engine& engine() { return *engine_; }
  [[nodiscard]] const Validation* validation() const { return validation_.get(); }

 private:
  std::vector<bool> is_held_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Validation> validation_;
};

}  // namespace rankfold
