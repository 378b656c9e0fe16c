#pragma once

#include <array>
#include <cstdint>

namespace rankfold {

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011): 128 random bits for each counter and key.
constexpr std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter,
                                              std::uint64_t key) {
  constexpr std::array<std::uint64_t, 2> multipliers{0xD2511F53, 0xCD9E8D57};
  constexpr std::array<std::uint32_t, 2> key_steps{0x9E3779B9, 0xBB67AE85};
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  const auto high = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits >> 32U); };
#pragma GCC unroll 10
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t first = multipliers[0] * counter[0];
    const std::uint64_t second = multipliers[1] * counter[2];
    counter = {high(second) ^ counter[1] ^ (low(key) + round * key_steps[0]), low(second),
               high(first) ^ counter[3] ^ (high(key) + round * key_steps[1]), low(first)};
  }
  return counter;
}

}  // namespace rankfold
