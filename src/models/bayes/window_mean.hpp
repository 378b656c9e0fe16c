#pragma once

// A part that is the mean of the samples in a window of sweeps.
//
// Averaging removes the variance of a row's scores within the window. That goes into the row's
// precision instead, so the mean predicts as any sample does, and as widely as all of them.

#include "models/bayes/constants.hpp"

namespace rankfold::bayes {

/// Makes `mean` that of `count` samples, of which `sample` is the last. After a sample's shared
/// numbers, a mean has each side's second moments. Collective.
void add_to_mean(const Engine& engine, const Part& sample, Count count, Part& mean);

/// The same for the rows of one side that have ratings, given the shared numbers of a mean.
void add_rows_to_mean(const Engine& engine, Side side, const Factors& sample, Count count,
                      std::span<const double> shared, Factors& mean);

}  // namespace rankfold::bayes
