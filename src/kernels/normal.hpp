#pragma once

// The standard normal distribution, on arrays. The conventions of rows.hpp hold.

#include <cstddef>

namespace rankfold::kernels {

/// Stands for an infinite end of an interval.
inline constexpr float unbounded = 1e15F;

/// Replaces each x by Φ(x).
void normal_cdf(float* values, std::size_t count);

/// Replaces each p in (0, 1) by Φ⁻¹(p), which turns uniform draws into normal ones.
void normal_quantile(float* values, std::size_t count);

/// out[j] = log(Φ(upper[j]) − Φ(lower[j])), but no less than about −69.
void log_normal_mass(const float* lower, const float* upper, std::size_t count, float* out);

/// Turns each uniform draw into a normal one that is truncated to [lower[j], upper[j]].
void truncated_normal(const float* lower, const float* upper, std::size_t count, float* draws);

}  // namespace rankfold::kernels
