#include "models/bayes/constants.hpp"

#include "kernels/normal.hpp"

namespace rankfold::bayes {
namespace {

/// They cut a standard normal score into the levels' shares of all ratings.
std::vector<float> thresholds_for(const RatingSummary& data) {
  const std::vector<float>& levels = data.levels;
  Buffer<float> shares(kernels::padded(levels.size()));
  Count below = 0;
  for (std::size_t q = 0; q + 1 < levels.size(); ++q) {
    below += data.level_counts[q];
    shares[q] = static_cast<float>(
        std::min(static_cast<double>(std::max(below, Count{1})) / static_cast<double>(data.ratings),
                 1 - 1e-6));
  }
  kernels::normal_quantile(shares.data(), levels.size() - 1);
  std::vector<float> thresholds(shares.begin(), &shares[levels.size() - 1]);
  constexpr float least_gap = 0.01F;
  for (std::size_t q = 1; q < thresholds.size(); ++q)
    thresholds[q] = std::max(thresholds[q], thresholds[q - 1] + least_gap);
  return thresholds;
}

}  // namespace

Constants::Constants(const Choices& options, const RatingSummary& data)
    : Choices(options),
      scale(data, true),
      levels(data.is_ordinal() ? data.levels : std::vector<float>()),
      layout(k) {
  ordinal = ordinal && data.is_ordinal();
  if (ordinal) shared_thresholds = thresholds_for(data);
  layout.add_biases({has_bias || time, has_bias || time});
  for (const Side side : both_sides)
    layout.add_column(side, {"precision", noise ? "precision" : ""});
  for (std::size_t q = 1; q <= shared_thresholds.size(); ++q) {
    const std::string name = "threshold" + std::to_string(q);
    layout.add_column(Side::users, {name, name});
  }
  if (time) times = TimeEffects(data, layout);
}

void draw_normals(Random& random, float* values, std::size_t count) {
  random.fill_uniform({values, count});
  kernels::normal_quantile(values, count);
  std::fill(values + count, values + kernels::padded(count), 0);
}

}  // namespace rankfold::bayes
