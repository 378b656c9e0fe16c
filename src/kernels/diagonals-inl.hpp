// The products x_a x_b among the lanes of one vector, in as few multiplications as their symmetry
// allows. Highway includes this once for each instruction set.
#if defined(RANKFOLD_DIAGONALS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKFOLD_DIAGONALS_INL
#undef RANKFOLD_DIAGONALS_INL
#else
#define RANKFOLD_DIAGONALS_INL
#endif

#include <utility>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

/// The symmetric block has this many wrapped diagonals. The last holds each product twice.
constexpr std::size_t diagonals = lanes / 2 + 1;

// add_diagonal(x, d, sum) adds diagonal d to the sum, and lanes_of(d, lane) is the a and b of the
// product in one of its lanes.
#if HWY_TARGET == HWY_AVX2

/// Shuffles between the halves of a vector are slow here, so lanes wrap within each half.
HWY_INLINE Vec add_diagonal(Vec x, std::size_t d, Vec sum) {
  const Vec once = hn::Shuffle0321(x);
  const Vec twice = hn::Shuffle1032(x);
  const Vec swapped = hn::SwapAdjacentBlocks(x);
  const Vec turned[] = {x, once, once, hn::ConcatUpperLower(Tag(), twice, x), twice};
  return hn::MulAdd(d == 2 || d == 3 ? swapped : x, turned[d], sum);
}

constexpr std::pair<std::size_t, std::size_t> lanes_of(std::size_t d, std::size_t lane) {
  const std::size_t half = lane / 4;
  const std::size_t turns[] = {0, 1, 1, 2 * half, 2};
  return {d == 2 || d == 3 ? (lane + 4) % 8 : lane, 4 * half + (lane + turns[d]) % 4};
}

#else

/// Diagonal d is the product of x turned by these two amounts, which many diagonals share.
constexpr std::size_t left_turn(std::size_t d) { return lanes - d % 3; }
constexpr std::size_t right_turn(std::size_t d) { return d - d % 3; }

/// Lane i of the result is lane i + turn of x, wrapping around.
HWY_INLINE Vec turned(Vec x, std::size_t turn) {
  if (turn % lanes == 0) return x;
  const hn::RebindToSigned<Tag> tag;
  const auto from = hn::Iota(tag, static_cast<int>(turn)) & hn::Set(tag, lanes - 1);
  return hn::TableLookupLanes(x, hn::IndicesFromVec(Tag(), from));
}

HWY_INLINE Vec add_diagonal(Vec x, std::size_t d, Vec sum) {
  return hn::MulAdd(turned(x, left_turn(d)), turned(x, right_turn(d)), sum);
}

constexpr std::pair<std::size_t, std::size_t> lanes_of(std::size_t d, std::size_t lane) {
  return {(lane + left_turn(d)) % lanes, (lane + right_turn(d)) % lanes};
}

#endif

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
