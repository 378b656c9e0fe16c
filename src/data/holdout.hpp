#pragma once

#include "data/ratings.hpp"

namespace rankfold {

/// Chooses ratings by where a seeded hash of their pair falls in [0, 1).
struct HoldoutRule {
  std::uint64_t seed = 0;
  double from = 0;
  double to = 0;
};

struct Holdout {
  std::vector<bool> is_held;  ///< By position among all ratings, which stay where they are.
  RatingMatrix held_out;
};

/// Sets ratings aside for validation. Every user and item keeps at least one for training, so that
/// the model has a fitted row for each. Collective.
Holdout hold_out(const Communicator& comm, const Ratings& ratings, HoldoutRule rule);

}  // namespace rankfold
