#include "models/common/effect_sums.hpp"

#include <numeric>

namespace rankfold {

double EffectSums::move(float* effects, const Pull& step) const {
  std::array<float, TimeEffects::slots> goals{};
  std::array<float, TimeEffects::slots> variances{};
  for (std::size_t slot = 0; slot < goals.size(); ++slot) {
    if (weights_[slot] == 0) continue;
    variances[slot] = 1 / (weights_[slot] + step.ridge);
    goals[slot] = (residuals_[slot] + weights_[slot] * effects[slot]) * variances[slot];
    if (step.noise) goals[slot] += step.noise() * std::sqrt(variances[slot]);
  }
  const float excess = std::accumulate(goals.begin(), goals.end(), 0.0F);
  const float variance = std::accumulate(variances.begin(), variances.end(), 0.0F);

  double added = 0;
  for (std::size_t slot = 0; slot < goals.size(); ++slot) {
    if (weights_[slot] == 0) continue;
    const float goal = goals[slot] - excess * (variances[slot] / variance);
    const float change = step.reach * (goal - effects[slot]);
    effects[slot] += change;
    added += change * (change * weights_[slot] - 2 * residuals_[slot]);
  }
  return added;
}

double EffectSums::determined(float ridge) const {
  const float total = std::accumulate(weights_.begin(), weights_.end(), 0.0F);
  double count = 0;
  for (const float weight : std::span(weights_).first(TimeEffects::slots)) {
    const float contrast = weight * (1 - weight / total);
    count += contrast / (contrast + ridge);
  }
  return count;
}

}  // namespace rankfold
