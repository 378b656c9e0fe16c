#include "kernels/packing.hpp"

#include <bit>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/packing.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

using WholeTag = hn::RebindToUnsigned<Tag>;
using Wholes = hn::Vec<WholeTag>;

HWY_INLINE Wholes all(std::uint32_t number) { return hn::Set(WholeTag(), number); }

HWY_INLINE Wholes picked(Wholes numbers, Wholes places) {
  return hn::TableLookupLanes(numbers, hn::IndicesFromVec(WholeTag(), places));
}

/// Gives one vector of packed numbers after the other.
class Unpacker {
 public:
  HWY_INLINE explicit Unpacker(Bits bits) : bits_(bits) {
    const Wholes starts = hn::Iota(WholeTag(), 0) * all(bits.width) + all(bits.first_bit % 8);
    words_ = hn::ShiftRight<5>(starts);
    shifts_ = starts & all(31);
    mask_ = all((std::uint64_t{1} << bits.width) - 1);
  }

  HWY_INLINE Wholes next() {
    const Bits bits = bits_;
    bits_.first_bit += lanes * bits.width;
    // Eight numbers fill whole bytes, so each such vector has the same pattern.
    if constexpr (lanes % 8 == 0) {
      const auto words_from = [&](Count byte) HWY_ATTR {
        const auto* words = reinterpret_cast<const std::uint32_t*>(bits.bytes + byte);
        return picked(hn::LoadU(WholeTag(), words), words_);
      };
      const Wholes high = hn::ShiftLeft<1>(words_from(bits.first_bit / 8 + 4));
      return ((words_from(bits.first_bit / 8) >> shifts_) | (high << (all(31) - shifts_))) & mask_;
    } else {
      HWY_ALIGN std::uint32_t numbers[lanes];
      for (std::size_t j = 0; j < lanes; ++j) numbers[j] = bits[j];
      return hn::Load(WholeTag(), numbers);
    }
  }

 private:
  Bits bits_;
  Wholes words_;
  Wholes shifts_;
  Wholes mask_;
};

void unpack_bits(Bits bits, std::span<std::uint32_t> out) {
  Unpacker unpacker(bits);
  std::size_t j = 0;
  for (; j + lanes <= out.size(); j += lanes) hn::StoreU(unpacker.next(), WholeTag(), &out[j]);
  for (; j < out.size(); ++j) out[j] = bits[j];
}

void decode(Bits codes, std::size_t count, std::span<const float> levels, float* out) {
  if (HWY_MEM_OPS_MIGHT_FAULT || levels.size() > lanes) {
    for (std::size_t j = 0; j < count; ++j) out[j] = levels[codes[j]];
    return;
  }
  const Vec table = hn::MaskedLoad(hn::FirstN(Tag(), levels.size()), Tag(), levels.data());
  Unpacker unpacker(codes);
  for (std::size_t j = 0; j < count; j += lanes) {
    const Wholes places = unpacker.next() & all(lanes - 1);
    store(hn::TableLookupLanes(table, hn::IndicesFromVec(Tag(), places)), out + j);
  }
}

/// With `may_wrap`, the gaps of one vector may together reach the modulus.
template <bool may_wrap>
HWY_INLINE void add_up_block(Unpacker gaps, Wholes before, Wholes modulus, std::uint32_t* out) {
  const auto wrapped = [&](Wholes sums) HWY_ATTR { return hn::Min(sums, sums - modulus); };
  for (std::size_t at = 0; at < gap_block_length; at += lanes) {
    Wholes sums = gaps.next();
    RANKFOLD_UNROLL
    for (std::uint32_t step = 1; step < lanes; step *= 2) {
      const Wholes earlier = picked(sums, (hn::Iota(WholeTag(), 0) - all(step)) & all(lanes - 1));
      sums = sums + hn::IfThenZeroElse(hn::FirstN(WholeTag(), step), earlier);
      if (may_wrap) sums = wrapped(sums);
    }
    hn::StoreU(wrapped(before + sums), WholeTag(), out + at);
    before = wrapped(before + picked(sums, all(lanes - 1)));
  }
}

void add_up_gaps(const GapBlock* blocks, std::size_t count, const std::uint8_t* gaps,
                 std::uint32_t modulus, std::uint32_t* out) {
  for (const GapBlock* block = blocks; block < blocks + count; ++block, out += gap_block_length) {
    const unsigned width = block[1].bits_before - block->bits_before;
    const Unpacker own({gaps + block->first_byte(), 0, width});
    if (Count{lanes} << width > modulus) {
      add_up_block<true>(own, all(block->first), all(modulus), out);
    } else {
      add_up_block<false>(own, all(block->first), all(modulus), out);
    }
  }
}

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankfold::kernels {

static_assert(std::endian::native == std::endian::little);

HWY_EXPORT(unpack_bits);
HWY_EXPORT(decode);
HWY_EXPORT(add_up_gaps);

void pack_bits(std::span<const std::uint32_t> numbers, unsigned width, std::uint8_t* bytes,
               Count first_bit) {
  if (numbers.empty() || width == 0) return;
  bytes += first_bit / 8;
  unsigned filled = first_bit % 8;
  std::uint64_t word = filled > 0 ? *bytes & ((1U << filled) - 1) : 0;
  for (const std::uint64_t number : numbers) {
    RANKFOLD_ASSERT(number >> width == 0);
    word |= number << filled;
    if ((filled += width) < 64) continue;
    std::memcpy(bytes, &word, sizeof word);
    bytes += sizeof word;
    filled -= 64;
    word = number >> (width - filled);
  }
  for (unsigned bit = 0; bit < filled; bit += 8) *bytes++ = word >> bit;
}

void unpack_bits(Bits bits, std::span<std::uint32_t> out) {
  RANKFOLD_ASSERT(bits.width < 32 || bits.first_bit % 8 == 0);
  HWY_DYNAMIC_DISPATCH(unpack_bits)(bits, out);
}

void decode(Bits codes, std::size_t count, std::span<const float> levels, float* out) {
  RANKFOLD_ASSERT(is_aligned(out));
  HWY_DYNAMIC_DISPATCH(decode)(codes, count, levels, out);
}

void add_up_gaps(const GapBlock* blocks, std::size_t count, const std::uint8_t* gaps,
                 std::uint32_t modulus, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(add_up_gaps)(blocks, count, gaps, modulus, out);
}

}  // namespace rankfold::kernels
#endif
