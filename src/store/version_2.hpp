#pragma once

#include "models/numbers.hpp"

namespace rankfold {

/// Up to format version 2, a part of k factors kept all its numbers in one array. This gives them
/// to those of the declared `numbers` that existed then.
void name_positions(std::span<const double> shared, std::size_t k, Numbers& numbers);

}  // namespace rankfold
