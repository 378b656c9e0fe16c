#include "core/random.hpp"

#include <cmath>
#include <numbers>

#include "core/assert.hpp"
#include "core/philox.hpp"

namespace rankfold {
namespace {

std::array<std::uint32_t, 4> draw_block(const RandomKey& key, std::uint32_t counter) {
  RANKFOLD_ASSERT(key.stage <= 0xFFFFU && key.purpose <= 0xFFFFU);
  return philox({counter, key.row, key.sweep, (key.stage << 16U) | key.purpose}, key.seed);
}

float to_uniform(std::uint32_t bits) { return (static_cast<float>(bits >> 9U) + 0.5F) * 0x1p-23F; }

}  // namespace

void Random::refill() {
  block_ = draw_block(key_, counter_++);
  used_ = 0;
}

void Random::fill_uniform(std::span<float> values) {
  const std::size_t blocks = values.size() / 4;
  const RandomKey key = key_;
  const std::uint32_t first = counter_;
  for (std::size_t b = 0; b < blocks; ++b) {
    const auto block = draw_block(key, first + static_cast<std::uint32_t>(b));
    for (std::size_t i = 0; i < 4; ++i) values[4 * b + i] = to_uniform(block[i]);
  }
  counter_ += blocks;
  for (float& value : values.subspan(4 * blocks)) value = to_uniform(bits());
}

void Random::fill_uniform_from(std::uint64_t first, std::span<float> values) const {
  Random stream(key_);
  stream.counter_ = narrow<std::uint32_t>(first / 4);
  for (std::size_t skipped = 0; skipped < first % 4; ++skipped) stream.bits();
  const std::size_t head = std::min(values.size(), block_.size() - stream.used_);
  for (float& value : values.first(head)) value = to_uniform(stream.bits());
  stream.fill_uniform(values.subspan(head));
}

std::uint64_t Random::below(std::uint64_t limit) {
  const std::uint64_t high = bits();
  return ((high << 32U) | bits()) % limit;
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

// Marsaglia and Tsang 2000.
double Random::gamma(double shape, double rate) {
  if (shape < 1) {
    const double boosted = gamma(shape + 1, rate);
    return boosted * std::pow(uniform(), 1 / shape);
  }
  const double d = shape - 1.0 / 3;
  const double c = 1 / std::sqrt(9 * d);
  while (true) {
    const double x = normal();
    const double root = 1 + c * x;
    const double v = root * root * root;
    if (v > 0 && std::log(uniform()) < x * x / 2 + d - d * v + d * std::log(v)) return d * v / rate;
  }
}

}  // namespace rankfold
