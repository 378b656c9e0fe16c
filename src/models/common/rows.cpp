#include "models/common/rows.hpp"

#include <cmath>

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
