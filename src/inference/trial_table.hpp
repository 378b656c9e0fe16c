#pragma once

#include "models/learning.hpp"
#include "store/records.hpp"

namespace rankfold {

/// A line for each setting that a search tried, once for each stage.
Report trial_table(const std::vector<TrialRecord>& trials, const Regimen& regimen);

}  // namespace rankfold
