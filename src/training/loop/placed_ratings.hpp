#pragma once

#include <optional>

#include "data/feedback.hpp"
#include "data/splits/holdout.hpp"
#include "models/components.hpp"
#include "platform/scratch.hpp"
#include "training/cost/memory_cost.hpp"
#include "training/loop/bulk.hpp"
#include "training/loop/validation.hpp"

namespace rankfold {

/// The ratings that one training run learns from, both ways round, and those it is validated on.
class PlacedRatings {
 public:
  /// The `bulk` of the ratings, less any that `rule` holds out. They lie where the `cost` has
  /// them: if they spill, so do the `ratings` themselves. Collective.
  PlacedRatings(const Runtime& runtime, const Ratings& ratings, Feedback feedback, const Bulk& bulk,
                const Components& components, std::optional<HoldoutRule> rule,
                std::optional<RatingMatrix> validation, const MemoryCost& cost);

  Engine& engine() { return *engine_; }
  /// With the bots' ratings for the users, and none for the items. Null if there are no bots.
  Engine* bots() { return bots_.get(); }

  [[nodiscard]] const Validation* validation() const { return validation_.get(); }

 private:
  ScratchFiles scratch_;
  OverflowScope overflow_{&scratch_};
  std::vector<bool> is_left_out_;
  PerSide<RatingMatrix> of_bots_;
  std::unique_ptr<Engine> bots_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Validation> validation_;
};

}  // namespace rankfold
