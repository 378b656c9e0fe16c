#include "models/common/rows.hpp"

#include <cmath>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

PerSide<bool> read_bias(OptionReader& reader) {
  const std::size_t sides = reader.choice(option::bias);
  return {.users = sides >= 1, .items = sides == 2};
}

void clear_rated_rows(const Engine& engine, Side side, Factors& rows) {
  const FactorTable zeros(rows.shape(), 1);
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    if (row.ratings > 0) rows.set_row(row.local, zeros.row(0));
  });
}

std::vector<ExactSum> sums_over(Count count, std::size_t width,
                                const std::function<void(Count, std::span<ExactSum>)>& add) {
  PerThread<std::vector<ExactSum>> sums(width);
  parallel_chunks(count, 256, [&](Range chunk, int thread) {
    for (Count i = chunk.begin; i < chunk.end; ++i) add(i, sums[thread]);
  });
  for (int thread = 1; thread < thread_count(); ++thread) {
    for (std::size_t s = 0; s < width; ++s) sums[0][s] += sums[thread][s];
  }
  return std::move(sums[0]);
}

void randomise(const Engine& engine, Side side, Factors& factors, std::uint64_t seed,
               std::uint32_t stage, double length) {
  const std::size_t k = factors.shape().k;
  const auto width = static_cast<float>(length * std::sqrt(12.0 / static_cast<double>(k)));
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    const std::span vector(factors.vector(row.local), k);
    Random({seed, static_cast<std::uint32_t>(side), stage, 0, row.number}).fill_uniform(vector);
    for (float& value : vector) value = (value - 0.5F) * width;
  });
}

}  // namespace rankfold
