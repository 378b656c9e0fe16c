#pragma once

// What `tune` and `compare` hold out. All is collective.

#include "training/training_run.hpp"

namespace rankfold {

/// Ratings that are drawn at random, or those of a slice of time. Neither stands for the validation
/// ratings.
struct FoldRule {
  std::optional<HoldoutRule> drawn{};
  std::optional<Period> slice{};

  static std::vector<FoldRule> at_random(std::uint64_t seed, Count folds);

  /// The last slices of time, latest first: up to three, or fewer that have `enough_users` with
  /// earlier ratings. None if the ratings have no clock, or the slices too few such users, or if
  /// `source`, which they are from, has lost the times of repeats.
  static std::vector<FoldRule> forward(const Runtime& runtime, const RatingsSource& source,
                                       const Ratings& ratings, Count enough_users);

  /// The ratings to test on, or else those to train on, with only their own ids. `all` are those of
  /// `source`. What comes after a slice is in neither part.
  [[nodiscard]] std::shared_ptr<const LoadedRatings> part(const Communicator& comm,
                                                          const RatingsSource& source,
                                                          const Ratings& all, bool is_test) const;
};

/// Such as "5 folds", for the summary.
std::string describe_folds(std::span<const FoldRule> rules);

/// What one trial learns from and is judged on, under the ids of the whole.
struct Fold {
  TrainingSet training;
  RatingMatrix held_out;  ///< Only of users who are trained on.

  Fold(const Communicator& comm, const TrainingRun& run, const FoldRule& rule, Feedback feedback);

  /// Those of sample_of_users(), with only their own ids.
  [[nodiscard]] RatingsSource sample_for_lists(const Communicator& comm) const;
};

}  // namespace rankfold
