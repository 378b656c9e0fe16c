#pragma once

// The inside of the calls that rankfold/train.hpp documents. All are collective.

#include <functional>

#include "inference/trained_model.hpp"
#include "ingest/ratings_source.hpp"
#include "platform/runtime.hpp"

namespace rankfold {

struct TrainRequest {
  RatingsSource* ratings = nullptr;     ///< Only a dry run does without.
  RatingsSource* validation = nullptr;  ///< Optional.
  ModelSource* init = nullptr;          ///< Optional.
  PerSide<std::optional<Input>> features{};
  Options options{};  ///< Without those that name the last three.

  /// The files of the validation ratings and the features.
  [[nodiscard]] std::vector<Path> other_paths() const;
};

ModelSource train(const Runtime& runtime, const TrainRequest& request);

ModelSource tune(const Runtime& runtime, const TrainRequest& request,
                 const std::function<void(const Report&)>& on_trials);

Report compare(const Runtime& runtime, const TrainRequest& request);

Report dry_run(const Runtime& runtime, const TrainRequest& request);

/// The inside of Model::check(), which trains a small model to learn what is usual.
Report check(const Runtime& runtime, const TrainedModel& model, RatingsSource& ratings);

}  // namespace rankfold
