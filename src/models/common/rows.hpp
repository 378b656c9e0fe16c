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
         (pair.user.bias() + pair.item.bias());
}

/// Sets the rows that have ratings to zero, so that a fit does not depend on where they were.
void clear_rated_rows(const Engine& engine, Side side, Factors& rows);

/// The `width` sums that add(i, sums) makes over all i below `count`, on all threads.
std::vector<ExactSum> sums_over(Count count, std::size_t width,
                                const std::function<void(Count, std::span<ExactSum>)>& add);

/// Fills the vectors of one side with seeded noise, to an expected length of `length`.
void randomise(const Engine& engine, Side side, Factors& factors, std::uint64_t seed,
               std::uint32_t stage, double length);

}  // namespace rankfold
