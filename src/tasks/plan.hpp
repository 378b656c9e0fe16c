#pragma once

#include "formats/ratings_input.hpp"
#include "models/registry.hpp"
#include "training/trainer.hpp"

namespace rankfold {

/// The options that decide what training produces, read and checked.
struct Plan {
  std::uint64_t seed = 0;
  Recipe recipe{};
  Schedule schedule;
  Settings settings;  ///< All of them, with the defaults that do not depend on the ratings.

  /// Refuses any option that the model has no use for. Only a run that `stops_early` on validation
  /// data gets a default --patience. The `inherited` options of an earlier run of the same model
  /// come before the defaults.
  explicit Plan(const Settings& given, bool stops_early = false, const Settings& inherited = {});

  [[nodiscard]] Feedback feedback() const {
    return recipe.takes_counts ? Feedback::counts : Feedback::ratings;
  }

  /// `settings`, and the defaults that the ratings have decided.
  [[nodiscard]] Settings settings_of(const Model& model) const;
};

}  // namespace rankfold
