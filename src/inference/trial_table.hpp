#pragma once

#include "formats/hdf5/records.hpp"
#include "models/method.hpp"

namespace rankfold {

/// A line for each setting that a search tried, once for each stage.
Report trial_table(const std::vector<TrialRecord>& trials, const Traits& traits);

}  // namespace rankfold
