#include "models/bayes/effect_draw.hpp"

#include <numeric>

namespace rankfold::bayes {

double EffectDraw::draw(float* effects, Precisions given, Relaxation relaxation,
                        Random& random) const {
  double added = 0;
  for (std::size_t slot = 0; slot < TimeEffects::slots; ++slot) {
    const float weight = weights_[slot];
    if (weight == 0) continue;
    const float whole = given.of_ratings * weight + given.of_effects;
    const float mean = given.of_ratings * (residuals_[slot] + weight * effects[slot]) / whole;
    const float noise = relaxation.width() * static_cast<float>(random.normal()) / std::sqrt(whole);
    const float change = relaxation.reach() * (mean + noise - effects[slot]);
    effects[slot] += change;
    added += change * (change * weight - 2 * residuals_[slot]);
  }
  return added;
}

double draw_effect_precision(const Engine& engine, const Constants& constants, Side side,
                             const Factors& rows, Step step) {
  ExactSum count;
  ExactSum squares;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::span effects(rows.extras(i) + constants.times.first_effect(side),
                            TimeEffects::slots);
    count += static_cast<double>(std::ranges::count_if(effects, [](float e) { return e != 0; }));
    squares += std::inner_product(effects.begin(), effects.end(), effects.begin(), 0.0);
  }
  const std::vector<double> sums = engine.sum({count, squares});
  return constants.random(Draw::effect_precision, side, step)
      .gamma(1 + sums[0] / 2, 1 / usual_effect_precision[side] + sums[1] / 2);
}

}  // namespace rankfold::bayes
