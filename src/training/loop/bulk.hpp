#pragma once

// Bots can outnumber everybody else. Their ratings are trivial to fit, so a model that learned its
// noise, priors and defaults from them would be far too sure about the others. So it is trained on
// the bulk, which is the other users' ratings, and the bots are then fitted to that model.

#include "data/feedback.hpp"
#include "data/ratings.hpp"

namespace rankfold {

struct Bulk {
  BulkSummary summary;  ///< Zeros if the bulk is all ratings.
  PerSide<std::vector<Count>>
      counts;  ///< How many of each own row's ratings are in it, unless all.

  /// docs/methods.md says who counts as a bot. Collective.
  static Bulk of(const Communicator& comm, const Ratings& ratings, Feedback feedback);

  [[nodiscard]] bool is_all() const { return summary.ratings == 0; }

  [[nodiscard]] PerSide<std::span<const Count>> counts_in(const Ratings& ratings) const {
    if (is_all()) return {ratings.ids.users.own_counts(), ratings.ids.items.own_counts()};
    return {counts.users, counts.items};
  }

  /// Whether each rating of `by_user` is a bot's.
  [[nodiscard]] std::vector<bool> outside(const RatingMatrix& by_user) const;
};

}  // namespace rankfold
