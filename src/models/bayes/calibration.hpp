#pragma once

// How often the central intervals of predictions hold the true rating.

#include "models/predicting.hpp"

namespace rankfold::bayes {

/// The intervals, in percent.
inline constexpr std::array coverages{50, 80, 90, 95};

/// One for each of those, and the log loss.
inline constexpr std::size_t calibration_sums = coverages.size() + 1;

/// `levels` is empty for continuous ratings.
void add_to_calibration(std::span<const float> levels, float truth, const Prediction& prediction,
                        std::span<ExactSum> sums);

Report calibration(std::span<const float> levels, std::span<const double> means);

}  // namespace rankfold::bayes
