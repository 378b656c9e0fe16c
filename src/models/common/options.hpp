#pragma once

// The options and starting points that several models share.

#include <cmath>
#include <optional>

#include "models/registry.hpp"
#include "solvers/penalty.hpp"

namespace rankfold {

/// The largest λ, α or step that an option takes.
inline constexpr double largest_coefficient = 1e30;

Weighting read_weighting(SettingsReader& settings);

/// The λ that charges a typical row as much as `lambda` does under the square-root weighting, to
/// three digits.
double equivalent_lambda(double lambda, Weighting weighting, const RatingSummary& data);

double to_three_digits(double value);

/// Which sides have a bias.
PerSide<bool> read_bias(SettingsReader& settings);

/// Refuses a list of more than one λ.
std::optional<double> read_one_lambda(SettingsReader& settings);

/// Maps ratings to a scale of about one, so that defaults do not depend on their unit.
struct RatingScale {
  double offset;
  double unit;
  double lowest;
  double highest;

  /// Without `centred` the offset is zero.
  RatingScale(const RatingSummary& data, bool centred);

  /// Standardises `count` ratings in place.
  void standardise(float* ratings, std::size_t count) const {
    const auto shift = static_cast<float>(offset);
    const auto factor = static_cast<float>(1 / unit);
    for (std::size_t j = 0; j < count; ++j) ratings[j] = (ratings[j] - shift) * factor;
  }

  [[nodiscard]] double rating(double score) const { return offset + unit * score; }
  [[nodiscard]] double within_scale(double value) const {
    return std::clamp(value, lowest, highest);
  }
};

/// u · v + both biases.
inline float score_of(const Pair& pair, std::size_t k) {
  return kernels::dot(pair.user.vector, pair.item.vector, kernels::padded(k)) +
         (pair.user.extras[0] + pair.item.extras[0]);
}

/// Fills the vectors of one side with seeded noise, to an expected length of `length`.
void randomise(const Engine& engine, Side side, Factors& factors, std::uint64_t seed,
               std::uint32_t stage, double length);

}  // namespace rankfold
