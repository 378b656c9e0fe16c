#pragma once

// What most models do with their factor rows.

#include "core/option_reader.hpp"
#include "models/method.hpp"

namespace rankfold {

/// Which sides have a bias.
PerSide<bool> read_bias(OptionReader& reader);

/// u · v + both biases.
inline float score_of(const Pair& pair, std::size_t k) {
  return kernels::dot(pair.user.vector, pair.item.vector, kernels::padded(k)) +
         (pair.user.extras[0] + pair.item.extras[0]);
}

/// Sets the rows that have ratings to zero, so that a fit does not depend on where they were.
void clear_rated_rows(const Engine& engine, Side side, Factors& rows);

/// Fills the vectors of one side with seeded noise, to an expected length of `length`.
void randomise(const Engine& engine, Side side, Factors& factors, std::uint64_t seed,
               std::uint32_t stage, double length);

}  // namespace rankfold
