#pragma once

#include "inference/lists/search/scoring.hpp"
#include "inference/trained_model.hpp"

namespace rankfold {

/// Reads a table of an item and its group, for lists with at most `most` items of each. Collective.
GroupCaps read_group_caps(const Runtime& runtime, const TrainedModel& model, const Input& table,
                          Count most);

}  // namespace rankfold
