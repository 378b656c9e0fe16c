#pragma once

// Whole numbers of `width` bits each, back to back, with the lowest bit first.

#include <array>
#include <cstdint>
#include <cstring>
#include <span>

#include "core/types.hpp"

namespace rankfold::kernels {

/// Whatever reads packed numbers may touch this many bytes past their last.
inline constexpr std::size_t packing_slack = 72;

/// Where such numbers begin.
struct Bits {
  const std::uint8_t* bytes;
  Count first_bit;
  unsigned width;  ///< Up to 32. Numbers of that width begin with a byte.

  std::uint32_t operator[](Count j) const {
    const Count bit = first_bit + j * width;
    std::uint64_t word = 0;
    std::memcpy(&word, bytes + bit / 8, sizeof word);
    return (word >> bit % 8) & ((std::uint64_t{1} << width) - 1);
  }
};

/// Writes only the bytes that the numbers reach, and keeps the bits before `first_bit`.
void pack_bits(std::span<const std::uint32_t> numbers, unsigned width, std::uint8_t* bytes,
               Count first_bit = 0);

void unpack_bits(Bits bits, std::span<std::uint32_t> out);

/// out[j] = levels[codes[j]]. It is aligned, and has room for padded(count) floats.
void decode(Bits codes, std::size_t count, std::span<const float> levels, float* out);

/// The least and the greatest of some numbers, and the bits in which any two differ.
struct Spread {
  std::uint32_t least = ~std::uint32_t{0};
  std::uint32_t most = 0;
  std::uint32_t varying = 0;
};
Spread spread_of(std::span<const std::uint32_t> numbers);

/// Numbers that mostly ascend are kept in blocks of this many, as the gaps between them. Where the
/// numbers start again, the gap goes round by way of a modulus. With a modulus of 100:
///
///     numbers   60 72 95  4 31
///     gaps       0 12 23  9 27    in five bits each
inline constexpr std::size_t gap_block_length = 128;

struct GapBlock {
  std::uint32_t first;        ///< Its first number.
  std::uint32_t bits_before;  ///< The widths of all earlier blocks together.

  [[nodiscard]] Count first_byte() const { return Count{bits_before} * (gap_block_length / 8); }
};

using Gaps = std::array<std::uint32_t, gap_block_length>;

/// The gaps of one block, which may be short. Returns their width.
unsigned find_gaps(std::span<const std::uint32_t> numbers, std::uint32_t modulus, Gaps& gaps);

/// The numbers of `count` blocks. One more follows them, and so tells the width of the last. The
/// `modulus` is at most 2^31, or zero for 2^32.
void add_up_gaps(const GapBlock* blocks, std::size_t count, const std::uint8_t* gaps,
                 std::uint32_t modulus, std::uint32_t* out);

}  // namespace rankfold::kernels
