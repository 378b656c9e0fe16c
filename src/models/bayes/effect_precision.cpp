#include "models/bayes/effect_precision.hpp"

#include <numeric>

namespace rankfold::bayes {

double draw_effect_precision(const Engine& engine, const Constants& constants, Side side,
                             const Factors& rows, Step step) {
  ExactSum count;
  ExactSum squares;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::span effects(rows.extras(i) + constants.times.first_effect(side),
                            TimeEffects::slots);
    // They add up to zero, so one of them is not free.
    const auto in_use = std::ranges::count_if(effects, [](float effect) { return effect != 0; });
    if (in_use > 0) count += static_cast<double>(in_use - 1);
    squares += std::inner_product(effects.begin(), effects.end(), effects.begin(), 0.0);
  }
  const std::vector<double> sums = engine.sum({count, squares});
  return constants.random(Draw::effect_precision, side, step)
      .gamma(1 + sums[0] / 2, 1 / usual_effect_precision[side] + sums[1] / 2);
}

}  // namespace rankfold::bayes
