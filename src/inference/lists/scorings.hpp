#pragma once

// The ways in which items are put in order. A scoring serves one call.

#include "inference/lists/search/scoring.hpp"
#include "inference/trained_model.hpp"

namespace rankfold {

/// The component that says which items a user of a rating model would pick at all.
inline constexpr std::string_view interest_component = "interest";

enum class RankBy { blend, rating, interest, next };

constexpr std::string_view name_of(RankBy order) {
  return std::array{"blend", "rating", "interest", "next"}[static_cast<std::size_t>(order)];
}

/// Users score items as the model says. A rating model's remark is the predicted rating, before
/// prediction_of(). `with_trend`, an item's vector in the last part is multiplied by its trend, and
/// followed by its recent popularity; ListScore makes the queries for that.
Scoring model_scoring(const Runtime& runtime, const TrainedModel& model, RankBy order,
                      bool with_trend = false);

/// The model's part behind each part of that scoring.
std::vector<std::size_t> scored_parts(const TrainedModel& model, RankBy order);

/// The same for a model of one part that is still in training.
Scoring part_scoring(const Communicator& comm, const Method& method, const Part& part);

/// Users score an item by its number of ratings, or `with_trend` by its recent ones.
Scoring popularity_scoring(const Runtime& runtime, const TrainedModel& model,
                           bool with_trend = false);

/// The same for an unknown user, where light users set the trend. A rating model's remark is what
/// it predicts for one.
Scoring stranger_scoring(const Runtime& runtime, const TrainedModel& model,
                         bool with_trend = false);

/// What `predict` gives for a pair with this remark.
float prediction_of(const TrainedModel& model, float remark);

/// The rows of a side score each other by the cosine of their vectors, joined over the parts that
/// `order` uses.
Scoring cosine_scoring(const Runtime& runtime, const TrainedModel& model, RankBy order, Side side);

}  // namespace rankfold
