#include "solvers/row_sums.hpp"

namespace rankfold {

void NeighbourSum::clear() {
  std::fill(sum_.vector(0), sum_.vector(1), 0);
  std::fill(sum_.extras(0), sum_.extras(1), 0);
}

void NeighbourSum::add(const RatingRun& run) {
  run.for_each_block([&](const Block& block) {
    kernels::add_combination(block.vectors, nullptr, sum_.vector(0));
    for (std::size_t e = 0; e < sum_.shape().extras; ++e) {
      float sum = sum_.extras(0)[e];
      for (std::size_t j = 0; j < block.size(); ++j) sum += block.extras(j)[e];
      sum_.extras(0)[e] = sum;
    }
  });
}

std::optional<RowLoss> NeighbourSum::advance(const Row& row) {
  std::copy(sum_.vector(0), sum_.vector(1), row.vector);
  std::copy(sum_.extras(0), sum_.extras(1), row.extras);
  return RowLoss{};
}

void PairSum::add(const RatingRun& run) {
  run.for_each_block([&](const Block& block) {
    run.read_ratings(block, ratings_.data());
    for (std::size_t j = 0; j < block.size(); ++j) {
      sum_ += terms_.term(probe_.row(0), block.neighbour(j), ratings_[j]);
    }
  });
}

std::optional<RowLoss> PairSum::advance(const Row& row) {
  if (terms_.use) terms_.use(row, sum_);
  return RowLoss{sum_};
}

}  // namespace rankfold
