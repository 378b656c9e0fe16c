#pragma once

#include <cstdint>
#include <span>

namespace rankfold::kernels {

/// Sorts in ascending order, with Highway's vectorised quicksort.
void sort(std::span<std::uint64_t> keys);

/// A key that sorts by `major` and carries `minor` along.
constexpr std::uint64_t pack(std::uint32_t major, std::uint32_t minor) {
  return (std::uint64_t{major} << 32U) | minor;
}
constexpr std::uint32_t major_of(std::uint64_t key) { return key >> 32U; }
constexpr std::uint32_t minor_of(std::uint64_t key) { return key; }

}  // namespace rankfold::kernels
