#pragma once

// The reports of `info`.

#include "inference/trained_model.hpp"

namespace rankfold {

Report describe_ratings(const RatingSummary& data, const Provenance& provenance);

Report describe_model(const TrainedModel& model);

/// A model, a checkpoint or prepared data, from its records alone. Not collective.
Report describe_file(const Hdf5Reader& file);

}  // namespace rankfold
