#pragma once

#include "training/restart/warm_start.hpp"
#include "training/run_output.hpp"

namespace rankfold {

/// What a run learns from, and how its record identifies that. Every member is collective.
struct RunInputs {
  std::shared_ptr<const Ratings> ratings;  ///< With any features.
  std::optional<RatingMatrix> validation;  ///< By user, without ids that `ratings` lack.
  std::optional<WarmStart> warm_start;
  Cut cut;                        ///< What has been left out of the ratings.
  bool replaces_ratings = false;  ///< The output is a model among the ratings.

  /// Opens the model to start from, if there is one.
  RunInputs(const Runtime& runtime, const TrainRequest& request);

  void load_ratings(const ModelOptions& model, const Preview& preview, const RunOutput& output,
                    RunRecord& run);

  /// Matches the validation ratings and the earlier model to the ids.
  void load_others(const ModelOptions& model, bool includes_seen, const RunOutput& output,
                   RunRecord& run);

 private:
  void join_features(RunRecord& run);
  void load_validation(const ModelOptions& model, bool includes_seen, RunRecord& run);

  const Runtime& runtime_;
  const TrainRequest& request_;
};

}  // namespace rankfold
