#pragma once

#include "models/bayes/constants.hpp"

namespace rankfold::bayes {

/// Where the precision of a side's time effects starts, and the mean of its prior.
inline constexpr PerSide<double> usual_effect_precision{30, 375};

/// Draws the precision of the effects in `rows`. Collective.
double draw_effect_precision(const Engine& engine, const Constants& constants, Side side,
                             const Factors& rows, Step step);

}  // namespace rankfold::bayes
