#pragma once

// How well a model foresees ratings that it was not trained on. All is collective.

#include "inference/trained_model.hpp"

namespace rankfold {

/// Over a sample of the pairs whose user and item are known. For a rating model, it is the RMSE.
/// For counts, two users swap their items, and it is how often the model prefers what they really
/// picked. So popularity plays no part, and chance is a half.
struct Foresight {
  double value = NAN;
  double cases = 0;
};

Foresight foresight_of(const Runtime& runtime, const TrainedModel& model, const Ratings& fresh);

/// The same for a model like this one that is trained on some of its users, without their ratings
/// from `since` on, or else without a random tenth. Nothing if the ratings are too few.
Foresight usual_foresight(const Runtime& runtime, const TrainedModel& model, double since);

}  // namespace rankfold
