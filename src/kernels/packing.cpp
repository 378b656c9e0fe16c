#include "kernels/packing.hpp"

#include <bit>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/packing.cpp"
#include <hwy/foreach_target.h>
#include <utility>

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

// The compiler vectorises these two, for each instruction set.

Spread spread_of(std::span<const std::uint32_t> numbers) {
  Spread spread;
  for (const std::uint32_t number : numbers) {
    spread.least = std::min(spread.least, number);
    spread.most = std::max(spread.most, number);
    spread.varying |= number ^ numbers[0];
  }
  return spread;
}

unsigned find_gaps(std::span<const std::uint32_t> numbers, std::uint32_t modulus, Gaps& gaps) {
  const std::uint32_t* HWY_RESTRICT from = numbers.data();
  std::uint32_t* HWY_RESTRICT to = gaps.data();
  std::uint32_t bits = 0;
  to[0] = 0;
  for (std::size_t j = 1; j < numbers.size(); ++j)
    bits |= to[j] = from[j] - from[j - 1] + (from[j] < from[j - 1] ? modulus : 0);
  std::fill(to + numbers.size(), to + gap_block_length, 0);
  return std::bit_width(bits);
}

/// Which sums of a block may reach the modulus.
enum class Wraps { none, totals, all };

template <Wraps wraps>
HWY_INLINE void add_up_block(Unpacker gaps, Wholes before, Wholes modulus, std::uint32_t* out) {
  const auto wrapped = [&](Wholes sums, Wraps from) HWY_ATTR {
    return wraps >= from ? hn::Min(sums, sums - modulus) : sums;
  };
  const Wholes lane = hn::Iota(WholeTag(), 0);
  // Step by step over all vectors, since each step has to wait for the one before.
  constexpr std::size_t vectors = HWY_MIN(gap_block_length / lanes, 8);
  for (const std::uint32_t* end = out + gap_block_length; out < end;) {
    Wholes sums[vectors];
    RANKFOLD_UNROLL
    for (Wholes& own : sums) own = gaps.next();
    RANKFOLD_UNROLL
    for (std::uint32_t step = 1; step < lanes; step *= 2) {
      const Wholes earlier = (lane - all(step)) & all(lanes - 1);
      const auto has_earlier = hn::Not(hn::FirstN(WholeTag(), step));
      RANKFOLD_UNROLL
      for (Wholes& own : sums)
        own = wrapped(hn::IfThenElse(has_earlier, own + picked(own, earlier), own), Wraps::all);
    }
    RANKFOLD_UNROLL
    for (const Wholes& own : sums) {
      hn::StoreU(wrapped(before + own, Wraps::totals), WholeTag(), std::exchange(out, out + lanes));
      before = wrapped(before + picked(own, all(lanes - 1)), Wraps::totals);
    }
  }
}

void add_up_gaps(const GapBlock* blocks, std::size_t count, const std::uint8_t* gaps,
                 std::uint32_t modulus, std::uint32_t* out) {
  for (const GapBlock* block = blocks; block < blocks + count; ++block, out += gap_block_length) {
    const unsigned width = block[1].bits_before - block->bits_before;
    const Unpacker own({gaps + block->first_byte(), 0, width});
    if (block->first + (Count{gap_block_length} << width) <= modulus) {
      add_up_block<Wraps::none>(own, all(block->first), all(modulus), out);
    } else if (Count{lanes} << width <= modulus) {
      add_up_block<Wraps::totals>(own, all(block->first), all(modulus), out);
    } else {
      add_up_block<Wraps::all>(own, all(block->first), all(modulus), out);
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
HWY_EXPORT(spread_of);
HWY_EXPORT(find_gaps);
HWY_EXPORT(add_up_gaps);

void pack_bits(std::span<const std::uint32_t> numbers, unsigned width, std::uint8_t* bytes,
               Count first_bit) {
  if (numbers.empty() || width == 0) return;
  RANKFOLD_ASSERT(Count{spread_of(numbers).most} >> width == 0);
  std::uint8_t* const end = bytes + divide_up(first_bit + numbers.size() * width, 8);
  bytes += first_bit / 8;
  unsigned filled = first_bit % 8;
  std::uint64_t word = filled > 0 ? *bytes & ((1U << filled) - 1) : 0;
  const std::uint32_t* next = numbers.data();
  // Whole words go out for as long as they stay within the end, and overlap each other.
  const auto by_words = [&]<unsigned at_once>() {
    for (; end - bytes > 8; next += at_once) {
      std::uint64_t joined = 0;
      for (unsigned j = at_once; j-- > 0;) joined = joined << width | next[j];
      word |= joined << filled;
      filled += at_once * width;
      std::memcpy(bytes, &word, sizeof word);
      bytes += filled / 8;
      word >>= filled / 8 * 8;
      filled %= 8;
    }
  };
  if (width <= 14) {
    by_words.operator()<4>();
  } else if (width <= 28) {
    by_words.operator()<2>();
  } else {
    by_words.operator()<1>();
  }
  for (; next < numbers.data() + numbers.size(); filled += width)
    word |= std::uint64_t{*next++} << filled;
  for (; bytes < end; word >>= 8U) *bytes++ = word;
}

void unpack_bits(Bits bits, std::span<std::uint32_t> out) {
  RANKFOLD_ASSERT(bits.width < 32 || bits.first_bit % 8 == 0);
  HWY_DYNAMIC_DISPATCH(unpack_bits)(bits, out);
}

void decode(Bits codes, std::size_t count, std::span<const float> levels, float* out) {
  RANKFOLD_ASSERT(is_aligned(out));
  HWY_DYNAMIC_DISPATCH(decode)(codes, count, levels, out);
}

Spread spread_of(std::span<const std::uint32_t> numbers) {
  return HWY_DYNAMIC_DISPATCH(spread_of)(numbers);
}

unsigned find_gaps(std::span<const std::uint32_t> numbers, std::uint32_t modulus, Gaps& gaps) {
  return HWY_DYNAMIC_DISPATCH(find_gaps)(numbers, modulus, gaps);
}

void add_up_gaps(const GapBlock* blocks, std::size_t count, const std::uint8_t* gaps,
                 std::uint32_t modulus, std::uint32_t* out) {
  HWY_DYNAMIC_DISPATCH(add_up_gaps)(blocks, count, gaps, modulus, out);
}

}  // namespace rankfold::kernels
#endif
