#include "models/method.hpp"

#include <numeric>

#include "models/common/feature_prior.hpp"
#include "solvers/point.hpp"

namespace rankfold {

std::vector<std::size_t> Traits::part_indices(Count numbered) const {
  std::vector<std::size_t> indices(numbered);
  std::iota(indices.begin(), indices.end(), 0);
  if (interest) indices.push_back(interest_part);
  return indices;
}

SweepLoss Method::whole_sweep(Engine& engine, Part& part, Step step) const {
  const SweepLoss loss = sweep(engine, part, step);
  for (const Side side : both_sides) {
    const bool are_placed = feature_prior() != nullptr && feature_prior()->has(side);
    if (are_placed || engine.rated_rows(side) == engine.rows(side)) continue;
    // In lists, the average item is a popular one.
    const Point mean = side == Side::items && own_traits.measure == Measure::ndcg
                           ? Point(part[side].shape().k)
                           : Point(engine.column_means(part[side], engine.rating_counts(side)));
    engine.for_each_row(side, [&](const Engine::OwnRow& row) {
      if (row.ratings > 0) return;
      std::copy_n(mean.vector(), part[side].stride(), part[side].vector(row.local));
      part[side].extras(row.local)[0] = mean.bias();
    });
  }
  return loss;
}

void Method::add_interest(std::shared_ptr<const Method> interest) {
  // Its few sweeps do not decide the plan, but its rows have to fit the same buffers.
  for (HalfSweepCost cost : interest->traits().half_sweeps) {
    cost.times = 0;
    own_traits.half_sweeps.push_back(cost);
    if (own_traits.fold_in_half_sweeps) own_traits.fold_in_half_sweeps->push_back(cost);
  }
  own_traits.interest = std::move(interest);
}

}  // namespace rankfold
