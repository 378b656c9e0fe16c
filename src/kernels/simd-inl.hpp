// What the kernels share. Highway includes this once for each instruction set.
#if defined(RANKFOLD_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKFOLD_SIMD_INL
#undef RANKFOLD_SIMD_INL
#else
#define RANKFOLD_SIMD_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vec = hn::Vec<Tag>;
constexpr std::size_t lanes = hn::MaxLanes(Tag());

HWY_INLINE Vec zero() { return hn::Zero(Tag()); }
HWY_INLINE Vec splat(float value) { return hn::Set(Tag(), value); }
HWY_INLINE Vec load(const float* from) { return hn::Load(Tag(), from); }
HWY_INLINE void store(Vec value, float* to) { hn::Store(value, Tag(), to); }
HWY_INLINE float sum_of(Vec value) { return hn::GetLane(hn::SumOfLanes(Tag(), value)); }

/// The index of gathered rows, which may be read `ahead` entries past its end, to prefetch or to
/// fill a vector. That keeps bounds out of the hot loops.
template <std::size_t ahead>
class PaddedIndex {
 public:
  HWY_INLINE explicit PaddedIndex(const Gathered& rows) : entries_(rows.index.data()) {
    if (rows.lookahead >= ahead) return;
    std::fill_n(std::copy_n(entries_, rows.index.size(), copy_), ahead, 0);
    entries_ = copy_;
  }
  PaddedIndex(const PaddedIndex&) = delete;
  PaddedIndex& operator=(const PaddedIndex&) = delete;

  [[nodiscard]] const RowNumber* data() const { return entries_; }

 private:
  const RowNumber* entries_;
  RowNumber copy_[max_gathered + ahead];
};

/// Lane i of the result is the sum of the lanes of vectors[i].
#if HWY_TARGET == HWY_AVX2
HWY_INLINE Vec sums_of(const Vec* vectors) {
  // Shuffles between the halves of a vector are slow here, so only the last step has them.
  const auto fold = [](Vec a, Vec b) HWY_ATTR {
    return hn::InterleaveLower(Tag(), a, b) + hn::InterleaveUpper(Tag(), a, b);
  };
  const Vec low = fold(fold(vectors[0], vectors[2]), fold(vectors[1], vectors[3]));
  const Vec high = fold(fold(vectors[4], vectors[6]), fold(vectors[5], vectors[7]));
  return hn::ConcatUpperLower(Tag(), high, low) + hn::ConcatLowerUpper(Tag(), high, low);
}
#else
template <std::size_t count = lanes>
HWY_INLINE Vec sums_of(const Vec* vectors) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (count > 1) {
    const Vec low = sums_of<count / 2>(vectors);
    const Vec high = sums_of<count / 2>(vectors + count / 2);
    return hn::ConcatEven(Tag(), high, low) + hn::ConcatOdd(Tag(), high, low);
  }
#endif
  return vectors[0];
}
#endif

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
