#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.hpp"
#include "core/random.hpp"
#include "data/rating_summary.hpp"
#include "solvers/row.hpp"

namespace rankfold::bayes {

/// The prior's standard deviation of a user's threshold around the shared one.
inline constexpr float threshold_spread = 0.2F;

/// A user's ratings as the ordinal model sees them. Hidden score j is normal with mean scores[j]
/// and deviation 1 / roots[j], and lies between the thresholds below and above levels[j].
struct OrdinalRatings {
  std::span<const std::uint8_t> levels;
  const float* scores;
  const float* roots;
};

/// Metropolis steps on one user's thresholds, with the hidden scores integrated out. An object is
/// working space for one thread.
class ThresholdSampler {
 public:
  /// Proposes a move of each threshold once.
  void draw(const OrdinalRatings& ratings, std::span<const float> shared, float* thresholds,
            Random& random);

 private:
  /// The thresholds between two unbounded ends: level l lies from l to l + 1.
  using Bounds = std::array<float, max_levels + 1>;
  using ByLevel = std::array<double, max_levels>;

  ByLevel log_likelihoods(const OrdinalRatings& ratings, const Bounds& bounds);

  Buffer<float> lower_{block_length};
  Buffer<float> upper_{block_length};
  Buffer<float> masses_{block_length};
};

}  // namespace rankfold::bayes
