#pragma once

#include "models/bayes/constants.hpp"
#include "solvers/wire.hpp"

namespace rankfold::bayes {

/// The Gibbs step of one row's time effects, from the residuals of its ratings.
class EffectDraw {
 public:
  static constexpr double wire_bytes = 2 * (TimeEffects::slots + 1) * sizeof(float);

  struct Precisions {
    float of_ratings;  ///< Times each rating's weight.
    float of_effects;
  };

  void add(std::size_t slot, float weight, float residual) {
    weights_[slot] += weight;
    residuals_[slot] += weight * residual;
  }

  void list(const Wire& wire) {
    wire.numbers(weights_.data(), weights_.size());
    wire.numbers(residuals_.data(), residuals_.size());
  }

  /// Draws those of the `effects` that have ratings, and returns what that adds to the weighted
  /// squared residuals.
  double draw(float* effects, Precisions given, Relaxation relaxation, Random& random) const;

 private:
  // The last is for the ratings that have no effect.
  std::array<float, TimeEffects::slots + 1> weights_{};
  std::array<float, TimeEffects::slots + 1> residuals_{};
};

/// Where the precision of a side's effects starts, and the mean of its prior.
inline constexpr PerSide<double> usual_effect_precision{30, 375};

/// Draws the precision of the effects in `rows`. Collective.
double draw_effect_precision(const Engine& engine, const Constants& constants, Side side,
                             const Factors& rows, Step step);

}  // namespace rankfold::bayes
