#pragma once

#include <functional>

#include "models/common/time_effects.hpp"
#include "solvers/wire.hpp"

namespace rankfold {

/// What the residuals of one row's ratings say about its time effects.
///
/// The effects in use add up to zero. Otherwise those of a user who came on one day would take the
/// place of the bias, and no other day would get it.
class EffectSums {
 public:
  static constexpr double wire_bytes = 2 * (TimeEffects::slots + 1) * sizeof(float);

  /// How effects change.
  struct Pull {
    float ridge;
    std::function<float()> noise{};  ///< For a draw: that of a rating with the weight one.
    float reach = 1;                 ///< The share of the way that they go.
  };

  void add(std::size_t slot, float weight, float weighted_residual) {
    weights_[slot] += weight;
    residuals_[slot] += weighted_residual;
  }

  void list(const Wire& wire) {
    wire.numbers(weights_.data(), weights_.size());
    wire.numbers(residuals_.data(), residuals_.size());
  }

  /// Moves the `effects` that have ratings towards their ridge solution, or a draw around it, and
  /// returns what that adds to the weighted squared residuals.
  double move(float* effects, const Pull& step) const;

  /// How many effects the ratings determine, beyond what the bias takes.
  [[nodiscard]] double determined(float ridge) const;

 private:
  // The last is for the ratings that have no effect.
  std::array<float, TimeEffects::slots + 1> weights_{};
  std::array<float, TimeEffects::slots + 1> residuals_{};
};

}  // namespace rankfold
