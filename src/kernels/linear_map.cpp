#include "kernels/linear_map.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linear_map.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

void map_rows(const float* panels, std::size_t k, float* rows, std::size_t count, float* space) {
  // An odd number of cache lines, so that the rows of a strip fall into different cache sets.
  const std::size_t stride = padded(k);
  const std::size_t spaced = stride | 16U;
  float* before = space;
  float* spill = space + LinearMap::most_rows * spaced;
  for (std::size_t i = 0; i < count; ++i)
    std::copy_n(rows + i * stride, stride, before + i * spaced);

  // A last strip that is not whole goes by way of `spill`.
  const std::size_t whole = count / strip * strip;
  for (std::size_t column = 0; column < stride; column += LinearMap::panel) {
    const std::size_t width = HWY_MIN(LinearMap::panel, stride - column);
    for (std::size_t row = 0; row < count; row += strip) {
      float* out = row < whole ? rows + row * stride : spill;
      multiply_strip<Mode::assign, Left::by_rows>(
          {before + row * spaced, spaced, panels + column * k, LinearMap::panel, k}, 0, width,
          out + column, stride);
    }
  }
  std::copy_n(spill, (count - whole) * stride, rows + whole * stride);
}

void turn_rows(float* last, std::size_t stride, const Turn* turns, std::size_t count) {
  constexpr std::size_t chains = 4;  // Each turn waits for the one before.
  for (std::size_t column = 0; column < turn_width; column += chains * lanes) {
    float* row = last + column;
    Vec carried[chains];
    RANKFOLD_UNROLL
    for (std::size_t v = 0; v < chains; ++v) carried[v] = load(row + v * lanes);
    for (std::size_t i = 0; i < count; ++i, row -= stride) {
      const Vec cosine = splat(turns[i].cosine);
      const Vec sine = splat(turns[i].sine);
      RANKFOLD_UNROLL
      for (std::size_t v = 0; v < chains; ++v) {
        const Vec above = load(row - stride + v * lanes);
        store(hn::MulAdd(cosine, carried[v], sine * above), row + v * lanes);
        carried[v] = hn::NegMulAdd(sine, carried[v], cosine * above);
      }
    }
    RANKFOLD_UNROLL
    for (std::size_t v = 0; v < chains; ++v) store(carried[v], row + v * lanes);
  }
}

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankfold::kernels {

HWY_EXPORT(map_rows);
HWY_EXPORT(turn_rows);

void LinearMap::apply(float* rows, std::size_t count, float* space) const {
  RANKFOLD_ASSERT(is_aligned(rows) && is_aligned(space) && count <= most_rows);
  HWY_DYNAMIC_DISPATCH(map_rows)(panels_.data(), k_, rows, count, space);
}

void turn_rows(float* last, std::size_t stride, std::span<const Turn> turns) {
  RANKFOLD_ASSERT(is_aligned(last) && stride == padded(stride));
  HWY_DYNAMIC_DISPATCH(turn_rows)(last, stride, turns.data(), turns.size());
}

}  // namespace rankfold::kernels
#endif
