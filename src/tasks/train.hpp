#pragma once

#include <functional>

#include "formats/hdf5/progress.hpp"
#include "formats/ratings_input.hpp"
#include "tasks/job.hpp"

namespace rankfold {

struct TrainRequest {
  /// Also says how to read a validation file. Without paths, `load` supplies the ratings.
  RatingsInput input;
  Destination model;
  Settings settings;  ///< The other options of `train`, or of `tune`.
  std::function<LoadedRatings(Feedback)> load{};
};

struct TrainResult {
  RatingSummary data;
  Progress progress;
};

// Both resume from checkpoints, and do nothing if the model is already there. They throw an Error
// with ExitCode::stopped when they have to stop early. Collective.

TrainResult train(const Job& job, TrainRequest request);

/// Searches the model's hyperparameters on validation data, and trains the best on all ratings.
TrainResult tune(const Job& job, TrainRequest request);

/// Prints what training would need, without training. The ratings are `input`, or else the counts
/// `users`, `items` and `ratings` in `settings`. Collective.
void dry_run(const Job& job, const RatingsInput& input, Settings settings);

}  // namespace rankfold
