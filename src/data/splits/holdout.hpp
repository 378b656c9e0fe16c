#pragma once

#include "data/ratings.hpp"

namespace rankfold {

/// Chooses ratings by where a seeded hash of their pair falls in [0, 1).
struct HoldoutRule {
  std::uint64_t seed = 0;
  double from = 0;
  double to = 0;

  /// One of `folds` rules that share all pairs among them.
  static HoldoutRule fold(std::uint64_t seed, Count fold, Count folds) {
    const auto edge = [&](Count i) { return static_cast<double>(i) / static_cast<double>(folds); };
    return {seed, edge(fold), edge(fold + 1)};
  }

  [[nodiscard]] bool draws(RowNumber user, RowNumber item) const;
};

struct Holdout {
  RatingMask is_held;  ///< By position among all ratings, which stay where they are.
  RatingMatrix held_out;
};

/// Sets ratings aside for validation. Every user and item keeps at least one for training, so that
/// the model has a fitted row for each. Collective.
Holdout hold_out(const Communicator& comm, const Ratings& ratings, HoldoutRule rule,
                 bool is_second_draw = false);

}  // namespace rankfold
