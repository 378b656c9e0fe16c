// Matrix products in register tiles. Highway includes this once for each instruction set.
#if defined(RANKFOLD_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKFOLD_TILES_INL
#undef RANKFOLD_TILES_INL
#else
#define RANKFOLD_TILES_INL
#endif

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

/// The rows of a register tile. At three vectors wide, a tile fills three quarters of the
/// registers.
constexpr std::size_t strip = HWY_MAX(1, lanes / 2);

enum class Mode { add, subtract, assign };

/// How the left matrix of a product is stored: as left[d][i], or as left[i][d].
enum class Left { by_depth, by_rows };

/// The product of two matrices. The right one has their common dimension outermost.
struct Product {
  const float* left;
  std::size_t left_stride;
  const float* right;
  std::size_t right_stride;
  std::size_t depth;
};

/// out[i][j] ±= Σ_d left[d][i] · right[d][j], on `strip` rows of `width` vectors.
template <Mode mode, Left layout, std::size_t width>
HWY_INLINE void multiply_tile(const Product& p, std::size_t column, float* HWY_RESTRICT out,
                              std::size_t out_stride) {
  Vec sums[strip * width];
  RANKFOLD_UNROLL
  for (std::size_t i = 0; i < strip; ++i) {
    RANKFOLD_UNROLL
    for (std::size_t j = 0; j < width; ++j) {
      sums[i * width + j] =
          mode == Mode::assign ? zero() : load(out + i * out_stride + column + j * lanes);
    }
  }
  const float* left = p.left;
  const float* right = p.right + column;
  std::size_t remaining = p.depth;
  do {
    Vec across[width];
    RANKFOLD_UNROLL
    for (std::size_t j = 0; j < width; ++j) across[j] = load(right + j * lanes);
    RANKFOLD_UNROLL
    for (std::size_t i = 0; i < strip; ++i) {
      const Vec down = splat(left[layout == Left::by_depth ? i : i * p.left_stride]);
      RANKFOLD_UNROLL
      for (std::size_t j = 0; j < width; ++j) {
        Vec& sum = sums[i * width + j];
        sum = mode == Mode::subtract ? hn::NegMulAdd(down, across[j], sum)
                                     : hn::MulAdd(down, across[j], sum);
      }
    }
    left += layout == Left::by_depth ? p.left_stride : 1;
    right += p.right_stride;
  } while (--remaining > 0);
  RANKFOLD_UNROLL
  for (std::size_t i = 0; i < strip; ++i) {
    RANKFOLD_UNROLL
    for (std::size_t j = 0; j < width; ++j) {
      store(sums[i * width + j], out + i * out_stride + column + j * lanes);
    }
  }
}

/// The same for the columns [begin, end) of `strip` rows. The depth is at least one.
template <Mode mode, Left layout = Left::by_depth>
HWY_NOINLINE void multiply_strip(const Product& p, std::size_t begin, std::size_t end, float* out,
                                 std::size_t out_stride) {
  while (begin < end) {
    const std::size_t vectors = (end - begin + lanes - 1) / lanes;
    if (vectors == 1) {
      multiply_tile<mode, layout, 1>(p, begin, out, out_stride);
      begin += lanes;
    } else if (vectors == 2 || vectors == 4) {
      multiply_tile<mode, layout, 2>(p, begin, out, out_stride);
      begin += 2 * lanes;
    } else {
      multiply_tile<mode, layout, 3>(p, begin, out, out_stride);
      begin += 3 * lanes;
    }
  }
}

/// The start of the vector that holds a row's diagonal element.
constexpr std::size_t diagonal_of(std::size_t row) { return row / lanes * lanes; }

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
