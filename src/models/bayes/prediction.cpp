#include "models/bayes/prediction.hpp"

#include <numbers>
#include <numeric>

#include "kernels/matrix.hpp"
#include "kernels/normal.hpp"

namespace rankfold::bayes {
namespace {

enum Evidence : std::size_t { sample_count, mean_sum, square_sum, first_level };

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

}  // namespace

std::size_t evidence_size(const Constants& constants) {
  return first_level + constants.levels.size();
}

void add_evidence(const Constants& constants, const Pair& pair, std::span<double> evidence) {
  const RatingScale& scale = constants.scale;
  const double score = score_of(pair, constants.k) + constants.times.change(pair);
  const double total_precision =
      pair.shared[rating_precision] * pair.user.extras[precision] * pair.item.extras[precision];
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

Prediction predict(const Constants& constants, std::span<double> evidence) {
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

void add_scores(const Constants& constants, const ScoreRun& run) {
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
  const float own = static_cast<float>(run.shared[rating_precision]) * run.user_extras[precision];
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

}  // namespace rankfold::bayes
