#include "models/bayes/posterior.hpp"

#include <fmt/format.h>

#include <numbers>
#include <numeric>

#include "kernels/matrix.hpp"
#include "kernels/normal.hpp"

namespace rankfold::bayes {
namespace {

enum Evidence : std::size_t { sample_count, mean_sum, square_sum, first_level };

/// The central intervals whose coverage is measured, in percent.
constexpr std::array coverages{50, 80, 90, 95};

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

}  // namespace

std::size_t Posterior::evidence_size() const { return first_level + constants.levels.size(); }

void Posterior::add_evidence(const Pair& pair, std::span<double> evidence) const {
  const RatingScale& scale = constants.scale;
  const double score = score_of(pair, constants.k) + constants.times.change(pair);
  const double total_precision =
      pair.numbers.at(rating_precision) * pair.user.extras[precision] * pair.item.extras[precision];
  evidence[sample_count] += 1;
  evidence[mean_sum] += score;
  evidence[square_sum] += score * score + 1 / total_precision;

  double below = 0;
  for (std::size_t q = 0; q < constants.levels.size(); ++q) {
    double through = 1;
    if (q + 1 < constants.levels.size()) {
      const double cut = constants.ordinal
                             ? pair.user.extras[first_threshold + q]
                             : (constants.levels.cuts()[q] - scale.offset) / scale.unit;
      through = normal_cdf((cut - score) * std::sqrt(total_precision));
    }
    evidence[first_level + q] += through - std::exchange(below, through);
  }
}

Prediction Posterior::predict(std::span<double> evidence) const {
  const double samples = evidence[sample_count];
  const double score = evidence[mean_sum] / samples;
  double mean = constants.scale.within_scale(constants.scale.rating(score));
  double deviation = constants.scale.unit *
                     std::sqrt(std::max(0.0, evidence[square_sum] / samples - score * score));

  const std::span probabilities = evidence.subspan(first_level);
  for (double& probability : probabilities) probability /= samples;
  if (constants.ordinal) {
    const std::vector<float>& levels = constants.levels.values();
    mean = constants.scale.within_scale(
        std::inner_product(levels.begin(), levels.end(), probabilities.begin(), 0.0));
    double variance = 0;
    for (std::size_t q = 0; q < levels.size(); ++q)
      variance += probabilities[q] * (levels[q] - mean) * (levels[q] - mean);
    deviation = std::sqrt(variance);
  }

  double median = mean;
  double below = 0;
  for (std::size_t q = 0; q < probabilities.size() && below < 0.5; below += probabilities[q++]) {
    median = constants.levels[q];
  }
  return {static_cast<float>(mean), static_cast<float>(median), static_cast<float>(deviation),
          probabilities};
}

ScoreShape Posterior::score_shape() const {
  if (!constants.ordinal) return {ScoreShape::Rises::with_biased_product, INFINITY, true};
  return {.highest = constants.levels.values().back(), .has_ceilings = true};
}

void Posterior::add_scores(const ScoreRun& run) const {
  constexpr std::size_t tile = kernels::right_tile;
  const std::size_t count = run.count;
  const float share = 1 / static_cast<float>(run.parts);
  if (run.part == 0) {
    std::fill_n(
        run.scores, count,
        constants.ordinal ? constants.levels[0] : static_cast<float>(constants.scale.offset));
  }
  float* hidden = run.products;
  for (std::size_t j = 0; j < count; ++j)
    hidden[j] += run.user_extras[bias] + run.item_extras[bias * tile + j];
  if (!constants.ordinal) {
    return kernels::mix(share * static_cast<float>(constants.scale.unit), hidden, 1, run.scores,
                        count);
  }

  // The mean is the lowest level, plus each gap times the probability of being above it.
  alignas(64) std::array<float, tile> roots;
  alignas(64) std::array<float, tile> above;
  const float own =
      static_cast<float>(run.numbers->at(rating_precision)) * run.user_extras[precision];
  for (std::size_t j = 0; j < count; ++j)
    roots[j] = std::sqrt(own * run.item_extras[precision * tile + j]);
  for (std::size_t q = 0; q + 1 < constants.levels.size(); ++q) {
    const float threshold = run.user_extras[first_threshold + q];
    for (std::size_t j = 0; j < count; ++j) above[j] = (hidden[j] - threshold) * roots[j];
    kernels::normal_cdf(above.data(), count);
    kernels::mix(share * (constants.levels[q + 1] - constants.levels[q]), above.data(), 1,
                 run.scores, count);
  }
}

std::vector<std::string> Posterior::probability_columns() const {
  std::vector<std::string> names;
  names.reserve(outcomes.levels.size());
  for (const float level : outcomes.levels) names.push_back(fmt::format("p{}", level));
  return names;
}

// One for each interval, and the log loss.
std::size_t Posterior::measure_count() const { return coverages.size() + 1; }

void Posterior::add_to_measures(float truth, const Prediction& prediction,
                                std::span<ExactSum> sums) const {
  const std::vector<float>& levels = outcomes.levels;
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

void Posterior::report_measures(std::span<const double> means, Report& report) const {
  Report calibration;
  for (std::size_t i = 0; i < coverages.size(); ++i)
    calibration.set(fmt::format("coverage_{}", coverages[i]), means[i]);
  if (!outcomes.levels.empty()) calibration.set("log_loss", means.back());
  report.set("rmse_uses", "posterior mean");
  report.set("mae_uses", "posterior median");
  report.set("calibration", calibration);
}

}  // namespace rankfold::bayes
