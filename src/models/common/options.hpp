#pragma once

// The options that several models share.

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

}  // namespace rankfold
