#pragma once

#include "models/bayes/constants.hpp"
#include "models/bayes/row_prior.hpp"
#include "models/common/rated_prior.hpp"

namespace rankfold::bayes {

/// The products of draw_weights() and of the RatedPrior's constructor, in a sweep of both sides:
/// two outside the solves, and one for each of about three steps of either side's solve.
inline constexpr double usual_products = 8;

/// Draws B given the rows X, as the solution of (FᵀF + λ I) B = Fᵀ(X − μ + E₁) + √λ E₂, where the
/// rows of E₁ and E₂ are noise with the prior's precision (Simm et al. 2015). Collective.
void draw_weights(const Engine& engine, const Constants& constants, RatedPrior& rated,
                  const Factors& rows, const RowPrior& prior, Step step);

}  // namespace rankfold::bayes
