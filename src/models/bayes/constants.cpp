#include "models/bayes/constants.hpp"

#include "kernels/normal.hpp"

namespace rankfold::bayes {

Constants::Constants(const Options& options, const RatingSummary& data)
    : Options(options),
      scale(data, true),
      levels(data.is_ordinal() ? data.levels : std::vector<float>()) {
  ordinal = ordinal && data.is_ordinal();
  if (!ordinal) return;
  // They cut a standard normal score into the levels' shares of all ratings.
  Buffer<float> shares(kernels::padded(levels.size()));
  Count below = 0;
  for (std::size_t q = 0; q + 1 < levels.size(); ++q) {
    below += data.level_counts[q];
    shares[q] = static_cast<float>(
        std::min(static_cast<double>(below) / static_cast<double>(data.ratings), 1 - 1e-6));
  }
  kernels::normal_quantile(shares.data(), levels.size() - 1);
  shared_thresholds.assign(shares.begin(), &shares[levels.size() - 1]);
  constexpr float least_gap = 0.01F;
  for (std::size_t q = 1; q < shared_thresholds.size(); ++q) {
    shared_thresholds[q] = std::max(shared_thresholds[q], shared_thresholds[q - 1] + least_gap);
  }
}

void draw_normals(Random& random, float* values, std::size_t count) {
  random.fill_uniform({values, count});
  kernels::normal_quantile(values, count);
  std::fill(values + count, values + kernels::padded(count), 0);
}

}  // namespace rankfold::bayes
