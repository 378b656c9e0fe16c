#pragma once

// A part that is the mean of the samples in a window of sweeps.
//
// Averaging removes the variance of a row's scores within the window. That goes into the row's
// precision instead, so the mean predicts as any sample does, and as widely as all of them.

#include "models/bayes/constants.hpp"

namespace rankfold::bayes {

/// Among the numbers of a side, its second moments. Only a mean has them.
inline constexpr std::string_view second_moments = "moments";

/// The variance of a rating's score over the rows of each side, if nothing is known of that row.
/// Collective.
PerSide<double> score_variances(const Engine& engine, const Part& sample);

/// Makes `mean` that of `count` samples, of which `sample` is the last. Collective.
void add_to_mean(const Engine& engine, const Part& sample, Count count, Part& mean);

/// The same for the rows of one side that have ratings, given the numbers of a mean.
void add_rows_to_mean(const Engine& engine, Side side, const Factors& sample, Count count,
                      const Numbers& numbers, Factors& mean);

}  // namespace rankfold::bayes
