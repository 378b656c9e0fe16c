#pragma once

// Products of 16-bit vectors, of which only those outside a given interval are kept. Whole numbers
// multiply twice as fast as floats, take half the memory, and come out alike on every processor.

#include <cstddef>
#include <cstdint>
#include <span>

namespace rankfold::kernels {

/// Items lie in panels of this many: each one's first pair of numbers, then each one's second.
inline constexpr std::size_t sieve_panel = 32;

/// The most items in one call.
inline constexpr std::size_t most_sifted = 512;

/// No product may reach this, or its negative.
inline constexpr std::int32_t sieve_range = 1 << 30;

/// Where number f of an item stands, among panels of vectors of `pairs` pairs.
constexpr std::size_t panel_place(std::size_t item, std::size_t f, std::size_t pairs) {
  return ((item / sieve_panel * pairs + f / 2) * sieve_panel + item % sieve_panel) * 2 + f % 2;
}

/// One vector, and the products with it that are of no interest: lowest ≤ product ≤ highest.
struct Sieve {
  const std::int16_t* vector;
  std::int32_t lowest;
  std::int32_t highest;
};

struct Panels {
  const std::int16_t* values;  ///< Aligned to 64 bytes.
  std::size_t items;           ///< A multiple of sieve_panel.
  std::size_t pairs;
};

/// Each array has room for every pair of a sieve and an item, and a panel more.
struct Catch {
  std::int32_t* places;  ///< sieve · most_sifted + item
  std::int32_t* products;
};

/// Multiplies each sieve's vector with each item, and returns how many products it has caught.
std::size_t sift(std::span<const Sieve> sieves, const Panels& panels, Catch caught);

/// Sorts distinct keys. A few take no branches, and none of the set-up of sort().
void sort_distinct(std::span<std::uint64_t> keys);

}  // namespace rankfold::kernels
