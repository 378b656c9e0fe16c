#pragma once

#include "exchange/engine.hpp"

namespace rankfold {

/// The rows that structure_of() reads.
inline constexpr RowShape structure_shape{32, 1};

/// How much more there is to learn from who picked what than each user's and item's popularity:
/// about zero for pairs drawn at random, and above one for clear tastes. It takes two half-sweeps.
/// Collective.
///
/// Let C be the matrix of observed pairs, less the n_u n_i / N that popularity explains. The sum of
/// its singular values to the fourth power is a sum over closed walks user, item, user, item. Walks
/// that turn back give the noise. The others average to nothing unless users share tastes, and
/// their excess is set against both the noise and the same sum for popularity.
double structure_of(Engine& engine, std::uint64_t seed);

}  // namespace rankfold
