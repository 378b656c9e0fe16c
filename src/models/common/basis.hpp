#pragma once

// Scores and penalties stay as they are when both sides' factors are turned alike. In the
// eigenbasis of the fixed side's Gram matrix, a row's system is close to its own diagonal.

#include "exchange/moments.hpp"
#include "kernels/eigensystem.hpp"
#include "models/part.hpp"

namespace rankfold {

/// Replaces the vector x of each row by x T.
void transform(FactorTable& table, const kernels::LinearMap& map);

/// Turns every table of `part` into the eigenbasis of the vectors' products in `moments`, and
/// returns the eigenvalues.
std::vector<double> turn_to_axes(Part& part, const Moments& moments);

/// The memory that moments and their axes take at once.
inline double axes_bytes(std::size_t k, int threads) {
  return std::max(moments_bytes(k, threads), 20.0 * static_cast<double>(k * k));
}

}  // namespace rankfold
