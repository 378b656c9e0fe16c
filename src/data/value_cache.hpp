#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

namespace rankfold {

/// Remembers what `compute` gave for recently seen values, which spares a search per rating.
class ValueCache {
 public:
  ValueCache() { keys_.fill(not_a_value); }

  template <class Compute>
  std::uint8_t operator()(float value, Compute compute) {
    const auto key = std::bit_cast<std::uint32_t>(value);
    const std::size_t slot = (key * 0x9E3779B1U) >> 22U;
    if (keys_[slot] != key) {
      keys_[slot] = key;
      results_[slot] = compute();
    }
    return results_[slot];
  }

  /// The position of `value` among the ascending `levels`, which are the same in every call.
  std::uint8_t code_of(float value, const std::vector<float>& levels) {
    return (*this)(value, [&] { return std::ranges::lower_bound(levels, value) - levels.begin(); });
  }

 private:
  static constexpr std::uint32_t not_a_value = 0xFFFFFFFF;  // A NaN.
  std::array<std::uint32_t, 1024> keys_{};
  std::array<std::uint8_t, 1024> results_{};
};

}  // namespace rankfold
