#include "models/bayes/calibration.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

namespace rankfold::bayes {

void add_to_calibration(std::span<const float> levels, float truth, const Prediction& prediction,
                        std::span<ExactSum> sums) {
  // The true rating's place in the predicted distribution. A level spans an interval of places,
  // and counts as covered by the share of it that is inside.
  double from =
      std::erfc((prediction.value - truth) / (prediction.deviation * std::numbers::sqrt2)) / 2;
  double mass = 1e-12;
  if (!levels.empty()) {
    const std::size_t level = nearest_level(levels, truth);
    const auto below = prediction.probabilities.first(level);
    from = std::accumulate(below.begin(), below.end(), 0.0);
    mass = std::max(mass, prediction.probabilities[level]);
    sums.back() += -std::log(mass);
  }
  for (std::size_t i = 0; i < coverages.size(); ++i) {
    const double tail = (100 - coverages[i]) / 200.0;
    sums[i] +=
        std::clamp((1 - tail - from) / mass, 0.0, 1.0) - std::clamp((tail - from) / mass, 0.0, 1.0);
  }
}

Report calibration(std::span<const float> levels, std::span<const double> means) {
  Report report;
  for (std::size_t i = 0; i < coverages.size(); ++i)
    report.set(fmt::format("coverage_{}", coverages[i]), means[i]);
  if (!levels.empty()) report.set("log_loss", means.back());
  return report;
}

}  // namespace rankfold::bayes
