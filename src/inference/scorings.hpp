#pragma once

// The ways in which items are put in order.

#include "inference/lists.hpp"

namespace rankfold {

/// Users score items as the model says. A rating model's remark is the predicted rating, before
/// prediction_of().
Scoring model_scoring(const Communicator& comm, const TrainedModel& model, RankBy order);

/// Users score an item by its number of ratings.
Scoring popularity_scoring(const Communicator& comm, const TrainedModel& model);

/// The same, where a rating model's remark is what it predicts for an unknown user.
Scoring stranger_scoring(const Communicator& comm, const TrainedModel& model);

/// What `predict` gives for a pair with this remark.
float prediction_of(const TrainedModel& model, float remark);

/// Items score each other by the cosine of their vectors, joined over the parts that `order` uses.
Scoring cosine_scoring(const Communicator& comm, const TrainedModel& model, RankBy order);

}  // namespace rankfold
