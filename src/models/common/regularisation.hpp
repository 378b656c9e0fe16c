#pragma once

// The penalty on a row, as options give it.

#include <cmath>

#include "core/option_reader.hpp"
#include "data/rating_summary.hpp"
#include "solvers/penalty.hpp"

namespace rankfold {

/// The largest α, or λ of a layer.
inline constexpr double largest_coefficient = 1e30;

Weighting read_weighting(OptionReader& reader);

/// The λ that charges a typical row as much as `lambda` does under the square-root weighting, to
/// three digits.
double equivalent_lambda(double lambda, Weighting weighting, const RatingSummary& data);

}  // namespace rankfold
