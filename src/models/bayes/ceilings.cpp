// A sample's mean rating rises with the hidden score along an S. A line that stays above the S,
// with the same slope in every sample, bounds the mean over the samples by their mean hidden score.

#include "kernels/normal.hpp"
#include "models/bayes/posterior.hpp"

namespace rankfold::bayes {
namespace {

/// The products at which a sample's S is taken.
constexpr std::size_t grid_points = 96;

/// As shares of the slope in the middle of the S.
constexpr std::array<float, 8> slope_shares{0.03F, 0.08F, 0.16F, 0.27F, 0.4F, 0.55F, 0.75F, 1};

/// The root of a rating's precision, for an item with these extras.
float root_for(const PartLimits& sample, const float* item_extras) {
  return std::sqrt(static_cast<float>(sample.numbers->at(rating_precision)) *
                   sample.user_extras[precision] * item_extras[precision]);
}

/// Adds, for each slope, the least height at zero at which its line stays above one sample's S.
void add_heights(const Constants& constants, const PartLimits& sample,
                 std::span<const float, slope_shares.size()> slopes, std::span<Ceiling> lines) {
  const float least_root = root_for(sample, sample.least_item_extras);
  const float most_root = root_for(sample, sample.most_item_extras);
  const float step = 2 * sample.reach / (grid_points - 1);
  alignas(64) std::array<float, grid_points> products;
  alignas(64) std::array<float, grid_points> above;
  alignas(64) std::array<float, grid_points> curve{};
  for (std::size_t j = 0; j < grid_points; ++j)
    products[j] = step * static_cast<float>(static_cast<int>(j)) - sample.reach;
  const std::size_t top = constants.levels.size() - 1;
  for (std::size_t q = 0; q < top; ++q) {
    // A precise item does best above a threshold, and a noisy one below it.
    const float lead = sample.user_extras[bias] - sample.user_extras[first_threshold + q];
    for (std::size_t j = 0; j < grid_points; ++j)
      above[j] = std::max((products[j] + lead) * least_root, (products[j] + lead) * most_root);
    kernels::normal_cdf(above.data(), grid_points);
    kernels::mix(constants.levels[q + 1] - constants.levels[q], above.data(), 1, curve.data(),
                 grid_points);
  }
  std::array<float, slope_shares.size()> heights;
  heights.fill(-INFINITY);
  for (std::size_t j = 0; j < grid_points; ++j) {
    for (std::size_t s = 0; s < heights.size(); ++s)
      heights[s] = std::max(heights[s], curve[j] - slopes[s] * products[j]);
  }
  // Between two points, the S bulges by at most step² / 8 times its curvature, and |Φ″| < 1/4.
  const double bulge = (constants.levels[top] - constants.levels[0]) * double{most_root} *
                       most_root * step * step / 32;
  for (std::size_t s = 0; s < heights.size(); ++s) lines[s].at_zero += heights[s] + bulge;
}

}  // namespace

std::vector<Ceiling> Posterior::ceilings(std::span<const PartLimits> samples) const {
  const auto count = static_cast<double>(samples.size());
  const RatingScale& scale = constants.scale;
  // More than the floats of add_scores() can lose.
  const double rounding =
      1e-4 * (scale.highest - scale.lowest) +
      2e-7 * (count + 8) * max_levels * std::max(std::abs(scale.lowest), std::abs(scale.highest));
  if (!constants.ordinal) {
    double biases = 0;
    for (const PartLimits& sample : samples) biases += sample.user_extras[bias];
    return {{scale.rating(biases / count) + rounding, scale.unit}};
  }

  const std::size_t top = constants.levels.size() - 1;
  const PartLimits& first = samples.front();
  const float* thresholds = first.user_extras + first_threshold;
  const float middle_slope =
      (constants.levels[top] - constants.levels[0]) /
      (std::abs(thresholds[top - 1] - thresholds[0]) + 2 / root_for(first, first.most_item_extras));
  std::array<float, slope_shares.size()> slopes;
  std::vector<Ceiling> lines(slopes.size());
  for (std::size_t s = 0; s < slopes.size(); ++s)
    lines[s].slope = slopes[s] = slope_shares[s] * middle_slope;
  for (const PartLimits& sample : samples) add_heights(constants, sample, slopes, lines);
  for (Ceiling& line : lines) line.at_zero = constants.levels[0] + line.at_zero / count + rounding;
  return lines;
}

}  // namespace rankfold::bayes
