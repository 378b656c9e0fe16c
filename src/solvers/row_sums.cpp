#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

template <std::size_t count>
void add_extras(const Block& block, std::size_t first, float* totals) {
  std::array<float, count> sums{};
  std::copy_n(totals + first, count, sums.begin());
  for (std::size_t j = 0; j < block.size(); ++j) {
    for (std::size_t e = 0; e < count; ++e) sums[e] += block.extras(j)[first + e];
  }
  std::ranges::copy(sums, totals + first);
}

}  // namespace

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
  run.for_each_block([&](const Block& block) {
    if (!values_.empty()) return add_by_values(run, block);
    kernels::add_combination(block.vectors, nullptr, sum_.vector(0));
    // Each sum waits for its previous term, so two at a time cost no more than one.
    std::size_t e = 0;
    for (; e + 2 <= sum_.shape().extras; e += 2) add_extras<2>(block, e, sum_.extras(0));
    if (e < sum_.shape().extras) add_extras<1>(block, e, sum_.extras(0));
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
