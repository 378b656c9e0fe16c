#include "models/bayes/thresholds.hpp"

#include <cmath>

#include "kernels/normal.hpp"

namespace rankfold::bayes {

ThresholdSampler::ByLevel ThresholdSampler::log_likelihoods(const OrdinalRatings& ratings,
                                                            const Bounds& bounds) {
  ByLevel sums{};
  for (std::size_t first = 0; first < ratings.levels.size(); first += block_length) {
    const std::size_t count = std::min(block_length, ratings.levels.size() - first);
    const std::uint8_t* levels = &ratings.levels[first];
    const float* scores = ratings.scores + first;
    const float* roots = ratings.roots + first;
    float* lower = lower_.data();
    float* upper = upper_.data();
    for (std::size_t j = 0; j < count; ++j) {
      lower[j] = (bounds[levels[j]] - scores[j]) * roots[j];
      upper[j] = (bounds[levels[j] + 1] - scores[j]) * roots[j];
    }
    kernels::log_normal_mass(lower, upper, count, masses_.data());
    for (std::size_t j = 0; j < count; ++j) sums[levels[j]] += masses_[j];
  }
  return sums;
}

void ThresholdSampler::draw(const OrdinalRatings& ratings, std::span<const float> shared,
                            float* thresholds, Random& random) {
  const std::size_t count = shared.size();
  Bounds bounds{-kernels::unbounded};
  std::copy_n(thresholds, count, &bounds[1]);
  bounds[count + 1] = kernels::unbounded;
  std::array<float, max_levels> sizes{};
  for (const std::uint8_t level : ratings.levels) ++sizes[level];
  ByLevel current = log_likelihoods(ratings, bounds);

  // A threshold bears only on the two levels beside it, so every second one can move at once.
  constexpr float prior_precision = 1 / (threshold_spread * threshold_spread);
  for (std::size_t parity = 0; parity < std::min<std::size_t>(2, count); ++parity) {
    Bounds proposed = bounds;
    for (std::size_t q = parity; q < count; q += 2) {
      const float reach = 4 / std::sqrt(prior_precision + sizes[q] + sizes[q + 1]);
      const float moved = bounds[q + 1] + reach * static_cast<float>(2 * random.uniform() - 1);
      if (bounds[q] < moved && moved < bounds[q + 2]) proposed[q + 1] = moved;
    }
    const ByLevel candidate = log_likelihoods(ratings, proposed);
    for (std::size_t q = parity; q < count; q += 2) {
      const double before = bounds[q + 1] - shared[q];
      const double after = proposed[q + 1] - shared[q];
      const double log_ratio = candidate[q] + candidate[q + 1] - current[q] - current[q + 1] +
                               prior_precision * (before * before - after * after) / 2;
      if (std::log(random.uniform()) >= log_ratio) continue;
      bounds[q + 1] = proposed[q + 1];
      std::copy_n(&candidate[q], 2, &current[q]);
    }
  }
  std::copy_n(&bounds[1], count, thresholds);
}

}  // namespace rankfold::bayes
