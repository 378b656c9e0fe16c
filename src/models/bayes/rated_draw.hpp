#pragma once

#include "models/bayes/constants.hpp"
#include "models/bayes/row_prior.hpp"
#include "models/common/rated_prior.hpp"

namespace rankfold::bayes {

/// The conjugate-gradient steps of a draw. With few of them, B spreads too little.
inline constexpr int weight_steps = 9;

/// The products of draw_weights() and of the RatedPrior's constructor that end in one side's rows,
/// in a sweep of both sides.
inline constexpr double products_per_sweep = 1 + 2 * weight_steps;

/// Draws B given the rows X, as the solution of (FᵀF + λ I) B = Fᵀ(X − μ + E₁) + √λ E₂, where the
/// rows of E₁ and E₂ are noise with the prior's precision (Simm et al. 2015). Collective.
void draw_weights(const Engine& engine, const Constants& constants, RatedPrior& rated,
                  const Factors& rows, const Factors* other_shifts, const RowPrior& prior,
                  Step step, Relaxation relaxation);

}  // namespace rankfold::bayes
