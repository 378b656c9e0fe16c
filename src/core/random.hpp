#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace rankfold {

/// Names one stream of random numbers. Streams with different keys are independent.
struct RandomKey {
  std::uint64_t seed = 0;
  std::uint32_t purpose = 0;  ///< Tells apart the streams of one row in one sweep; below 2^16.
  std::uint32_t stage = 0;    ///< Below 2^16.
  std::uint32_t sweep = 0;
  std::uint32_t row = 0;
};

/// A counter-based generator (Philox). What it draws depends on its key alone, not on the rank or
/// thread that asks. The distributions are ours because the standard library's vary by version.
class Random {
 public:
  explicit Random(const RandomKey& key) : key_(key) {}

  std::uint32_t bits() {
    if (used_ == block_.size()) refill();
    return block_[used_++];
  }

  /// Uniform in (0, 1).
  double uniform() { return (bits() + 0.5) * 0x1p-32; }

  /// Fills `values` with floats that are uniform in (0, 1).
  void fill_uniform(std::span<float> values);

  /// The same with the stream's draws from number `first` on, wherever this generator stands.
  void fill_uniform_from(std::uint64_t first, std::span<float> values) const;

  /// Uniform in [0, limit).
  std::uint64_t below(std::uint64_t limit);

  double normal();

  double gamma(double shape, double rate);

 private:
  void refill();

  RandomKey key_;
  std::uint32_t counter_ = 0;
  std::array<std::uint32_t, 4> block_{};
  std::size_t used_ = 4;
};

}  // namespace rankfold
