#include "solvers/row_sums.hpp"

namespace rankfold {

void NeighbourSum::clear() {
  std::fill(sum_.vector(0), sum_.vector(1), 0);
  std::fill(sum_.extras(0), sum_.extras(1), 0);
}

void NeighbourSum::add_by_values(const RatingRun& run, const Block& block) {
  run.read_ratings(block, values_.data());
  kernels::add_combination(block.vectors, values_.data(), sum_.vector(0));
  constexpr std::size_t squared = bias_column + 1;
  float* extras = sum_.extras(0);
  for (std::size_t j = 0; j < block.size(); ++j) {
    extras[bias_column] += values_[j] * block.bias(j);
    if (sum_.shape().extras > squared)
      extras[squared] += values_[j] * values_[j] * block.extras(j)[squared];
  }
}

void NeighbourSum::add(const RatingRun& run) {
  run.for_each_block([&](Block block) {
    if (!values_.empty()) return add_by_values(run, block);
    block.vectors.width = sum_.stride();
    kernels::add_rows(block.vectors, sum_.vector(0),
                      {block.extras_table, block.extras_per_row, {sum_.extras(0), sum_.extras(1)}});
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
      sum_ += terms_.term(probe_.row(0), block.neighbour(j), {ratings_[j], run.time(block, j)});
    }
  });
}

std::optional<RowLoss> PairSum::advance(const Row& row) {
  if (terms_.use) terms_.use(row, sum_);
  return RowLoss{sum_};
}

}  // namespace rankfold
