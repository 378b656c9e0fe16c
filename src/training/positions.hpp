#pragma once

#include "data/ratings.hpp"

namespace rankfold {

/// Whether the times only number each user's own ratings. Either their column's name says so, or
/// most users start with the first number and hardly any has one twice. Collective.
bool times_are_positions(const Communicator& comm, const Ratings& ratings);

}  // namespace rankfold
