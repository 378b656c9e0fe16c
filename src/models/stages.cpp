#include "models/stages.hpp"

#include <algorithm>

namespace rankfold {
namespace {

Count burn_in_of(Count sweeps) { return sweeps / 5; }

}  // namespace

std::vector<Count> Stages::early_parts(Count sweeps, Count done) const {
  const Count burn_in = burn_in_of(sweeps);
  std::vector<Count> due;
  for (Count sample = 1, sweep = 0; is_chain() && sample < size; ++sample) {
    sweep = std::max(sweep + 1, burn_in + divide_up(sample * (sweeps - burn_in), size));
    if (sweep > done || sweep >= sweeps) break;
    due.push_back(sweep);
  }
  return due;
}

Count Stages::averaged(Count sweeps, Count done) const {
  if (!has_means() || done <= burn_in_of(sweeps)) return 0;
  const std::vector<Count> ends = early_parts(sweeps, done - 1);
  return done - (ends.empty() ? burn_in_of(sweeps) : ends.back());
}

}  // namespace rankfold
