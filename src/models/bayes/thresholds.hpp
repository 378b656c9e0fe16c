#pragma once

#include <array>

#include "core/random.hpp"
#include "data/rating_summary.hpp"
#include "solvers/rating_run.hpp"

namespace rankfold::bayes {

/// The prior's standard deviation of a user's threshold around the shared one.
inline constexpr float threshold_spread = 0.2F;

/// A user's thresholds between two unbounded ends: level l lies from l to l + 1.
using Bounds = std::array<float, max_levels + 1>;
using ByLevel = std::array<double, max_levels>;

Bounds bounds_of(std::span<const float> thresholds);

/// Some of a user's ratings as the ordinal model sees them. Hidden score j is normal with mean
/// scores[j] and deviation 1 / roots[j], and lies between the bounds of levels[j].
struct OrdinalRatings {
  std::span<const float> levels;
  const float* scores;
  const float* roots;
};

/// The likelihood of ratings with their hidden scores integrated out. An object is working space
/// for one thread.
class OrdinalLikelihood {
 public:
  /// Adds each rating's log likelihood to the sum of its level.
  void add(const OrdinalRatings& ratings, const Bounds& bounds, ByLevel& sums);

 private:
  Buffer<float> lower_{block_length};
  Buffer<float> upper_{block_length};
  Buffer<float> masses_{block_length};
};

/// Proposes a Metropolis move of each of a user's thresholds once. A threshold bears only on the
/// two levels beside it, so the even ones move in one round and the odd ones in the next.
class ThresholdChain {
 public:
  ThresholdChain() = default;

  /// `sizes` has the number of ratings at each level, and `likelihoods` their sums at `bounds`.
  ThresholdChain(const Bounds& bounds, std::size_t thresholds, const ByLevel& sizes,
                 const ByLevel& likelihoods)
      : bounds_(bounds), count_(thresholds), sizes_(sizes), current_(likelihoods) {}

  [[nodiscard]] bool is_done() const { return parity_ == std::min<std::size_t>(2, count_); }
  [[nodiscard]] const Bounds& bounds() const { return bounds_; }

  [[nodiscard]] Bounds propose(Random& random) const;

  /// Accepts or rejects each move, given the log likelihoods at `proposed`.
  void decide(const Bounds& proposed, const ByLevel& likelihoods, std::span<const float> shared,
              Random& random);

 private:
  Bounds bounds_{};
  std::size_t count_ = 0;
  std::size_t parity_ = 0;
  ByLevel sizes_{};
  ByLevel current_{};
};

}  // namespace rankfold::bayes
