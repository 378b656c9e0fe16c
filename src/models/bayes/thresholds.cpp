#include "models/bayes/thresholds.hpp"

#include <cmath>

#include "kernels/normal.hpp"

namespace rankfold::bayes {
namespace {

constexpr float threshold_precision = 1 / (threshold_spread * threshold_spread);

}  // namespace

Bounds bounds_of(std::span<const float> thresholds) {
  Bounds bounds{-kernels::unbounded};
  *std::ranges::copy(thresholds, &bounds[1]).out = kernels::unbounded;
  return bounds;
}

void OrdinalLikelihood::add(const OrdinalRatings& ratings, const Bounds& bounds, ByLevel& sums) {
  for (std::size_t first = 0; first < ratings.levels.size(); first += block_length) {
    const std::size_t count = std::min(block_length, ratings.levels.size() - first);
    const float* levels = &ratings.levels[first];
    const float* scores = ratings.scores + first;
    const float* roots = ratings.roots + first;
    float* lower = lower_.data();
    float* upper = upper_.data();
    for (std::size_t j = 0; j < count; ++j) {
      const auto level = static_cast<int>(levels[j]);
      lower[j] = (bounds[level] - scores[j]) * roots[j];
      upper[j] = (bounds[level + 1] - scores[j]) * roots[j];
    }
    kernels::log_normal_mass(lower, upper, count, masses_.data());
    for (std::size_t j = 0; j < count; ++j) sums[static_cast<int>(levels[j])] += masses_[j];
  }
}

Bounds ThresholdChain::propose(Random& random) const {
  Bounds proposed = bounds_;
  for (std::size_t q = parity_; q < count_; q += 2) {
    const float reach = 4 / std::sqrt(threshold_precision + static_cast<float>(sizes_[q]) +
                                      static_cast<float>(sizes_[q + 1]));
    const float moved = bounds_[q + 1] + reach * static_cast<float>(2 * random.uniform() - 1);
    if (bounds_[q] < moved && moved < bounds_[q + 2]) proposed[q + 1] = moved;
  }
  return proposed;
}

void ThresholdChain::decide(const Bounds& proposed, const ByLevel& likelihoods,
                            std::span<const float> shared, Random& random) {
  for (std::size_t q = parity_++; q < count_; q += 2) {
    const double before = bounds_[q + 1] - shared[q];
    const double after = proposed[q + 1] - shared[q];
    const double log_ratio = likelihoods[q] + likelihoods[q + 1] - current_[q] - current_[q + 1] +
                             threshold_precision * (before * before - after * after) / 2;
    if (std::log(random.uniform()) >= log_ratio) continue;
    bounds_[q + 1] = proposed[q + 1];
    std::copy_n(&likelihoods[q], 2, &current_[q]);
  }
}

}  // namespace rankfold::bayes
