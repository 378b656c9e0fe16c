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
      sums_.add(slot, weight, terms.targets[j] - weight * (scores_[j] + own[bias_column]));
    }
  });
}

std::optional<RowLoss> TimeFit::advance(const Row& row) {
  float* effects = row.extras + task_.effects.first_effect(task_.side);
  sums_.move(effects, {task_.ridge});
  return RowLoss{sums_.determined(task_.ridge),
                 std::inner_product(effects, effects + TimeEffects::slots, effects, 0.0)};
}

void TimeFit::list_probe(const Wire& wire) {
  wire.numbers(point_.vector(), task_.problem.k);
  terms_.list(wire);
}

}  // namespace rankfold::als
