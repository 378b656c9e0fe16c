#pragma once

// Prediction averages over the samples. The evidence about a pair is the number of samples, the
// sums of the rating's mean and mean square, and the sum of each level's probability.

#include "models/bayes/constants.hpp"

namespace rankfold::bayes {

/// The first of a sample's shared numbers: the precision that all ratings have in common.
inline constexpr std::size_t rating_precision = 0;

std::size_t evidence_size(const Constants& constants);

void add_evidence(const Constants& constants, const Pair& pair, std::span<double> evidence);

Prediction predict(const Constants& constants, std::span<double> evidence);

/// The posterior mean, for a tile of items.
void add_scores(const Constants& constants, const ScoreRun& run);

/// See Predicting::ceilings().
std::vector<Ceiling> ceilings(const Constants& constants, std::span<const PartLimits> samples);

}  // namespace rankfold::bayes
