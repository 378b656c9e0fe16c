#include "models/method.hpp"

#include <numeric>

namespace rankfold {

std::vector<std::size_t> Traits::part_indices(Count numbered) const {
  std::vector<std::size_t> indices(numbered);
  std::iota(indices.begin(), indices.end(), 0);
  if (interest) indices.push_back(interest_part);
  return indices;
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
