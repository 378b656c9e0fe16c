#include "models/als/time_fit.hpp"

#include <numeric>

namespace rankfold::als {

void TimeFit::begin(const Row& row) {
  point_.assign(row.vector, 0);
  terms_.begin(row);
}

void TimeFit::add(const RatingRun& run) {
  const float* own = terms_.own_extras();
  run.for_each_block([&](const Block& block) {
    const kernels::Terms terms = terms_.all(run, block);
    kernels::dots(block.vectors, point_.vector(), scores_.data());
    for (std::size_t j = 0; j < block.size(); ++j) {
      const float weight = terms.weights != nullptr ? terms.weights[j] : 1;
      const std::size_t slot = task_.effects.slot(task_.side, own, run.time(block, j));
      residuals_[slot] += terms.targets[j] - weight * (scores_[j] + own[0]);
      weights_[slot] += weight;
    }
  });
}

std::optional<RowLoss> TimeFit::advance(const Row& row) {
  float* effects = row.extras + task_.effects.first_effect(task_.side);
  const float total = std::accumulate(weights_.begin(), weights_.end(), 0.0F);
  RowLoss loss;
  for (std::size_t slot = 0; slot < TimeEffects::slots; ++slot) {
    const float weight = weights_[slot];
    effects[slot] = (residuals_[slot] + weight * effects[slot]) / (weight + task_.ridge);
    // Only the contrast with the row's other ratings counts: its bias takes what they share.
    const float contrast = weight * (1 - weight / total);
    loss.data += contrast / (contrast + task_.ridge);
    loss.penalty += effects[slot] * effects[slot];
  }
  return loss;
}

void TimeFit::list_probe(const Wire& wire) {
  wire.numbers(point_.vector(), task_.problem.k);
  terms_.list(wire);
}

void TimeFit::list_sums(const Wire& wire) {
  wire.numbers(residuals_.data(), residuals_.size());
  wire.numbers(weights_.data(), weights_.size());
}

}  // namespace rankfold::als
