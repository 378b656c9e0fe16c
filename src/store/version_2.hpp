#pragma once

#include "models/numbers.hpp"
#include "store/records.hpp"

namespace rankfold {

/// Up to format version 2, a part of k factors kept all its numbers in one array. This gives them
/// to those of the declared `numbers` that existed then.
void name_positions(std::span<const double> shared, std::size_t k, Numbers& numbers);

/// A run that began in version 2 or before goes on without a trend and without links.
void leave_out_counting(RunRecord& run);

}  // namespace rankfold
