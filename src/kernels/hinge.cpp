#include "kernels/hinge.hpp"

#include "kernels/rows.hpp"
#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/hinge.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

/// 1 − z for the margin z = sign(label) · score.
HWY_INLINE Vec shortfall(Vec label, Vec score) {
  return hn::NegMulAdd(hn::CopySign(splat(1), label), score, splat(1));
}

/// −h′(z), from 1 − z.
HWY_INLINE Vec pull(Vec gap) { return hn::Min(hn::Max(gap, zero()), splat(1)); }

void add_hinge_line(HingeTerms terms, const float* changes, float step, LineSums& sums) {
  Vec value = load(sums.value.lanes.data());
  Vec slope = load(sums.slope.lanes.data());
  Vec curvature = load(sums.curvature.lanes.data());
  const std::size_t end = terms.planes * terms.count;
  for (std::size_t first = 0; first < terms.count; first += lanes) {
    for (std::size_t j = first; j < end; j += terms.count) {
      const Vec label = load(terms.labels + j);
      const Vec change = load(changes + j);
      const Vec gap = shortfall(label, hn::MulAdd(splat(step), change, load(terms.scores + j)));
      const Vec p = pull(gap);
      const Vec weight = hn::Abs(label);
      value = hn::MulAdd(weight * p, hn::NegMulAdd(splat(0.5F), p, gap), value);
      slope = hn::NegMulAdd(label * p, change, slope);
      curvature =
          hn::MulAdd(hn::IfThenElseZero(hn::Eq(p, gap), weight * change), change, curvature);
    }
  }
  store(value, sums.value.lanes.data());
  store(slope, sums.slope.lanes.data());
  store(curvature, sums.curvature.lanes.data());
}

void hinge_slopes(HingeTerms terms, float* slopes, LaneSum* sums) {
  for (std::size_t plane = 0; plane < terms.planes; ++plane) {
    Vec sum = load(sums[plane].lanes.data());
    for (std::size_t j = plane * terms.count; j < (plane + 1) * terms.count; j += lanes) {
      const Vec label = load(terms.labels + j);
      const Vec slope = hn::Neg(label * pull(shortfall(label, load(terms.scores + j))));
      store(slope, slopes + j);
      sum = sum + slope;
    }
    store(sum, sums[plane].lanes.data());
  }
}

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankfold::kernels {

HWY_EXPORT(add_hinge_line);
HWY_EXPORT(hinge_slopes);

void add_hinge_line(HingeTerms terms, const float* changes, float step, LineSums& sums) {
  RANKFOLD_ASSERT(is_aligned(terms.labels) && is_aligned(terms.scores) && is_aligned(changes));
  HWY_DYNAMIC_DISPATCH(add_hinge_line)(terms, changes, step, sums);
}

void hinge_slopes(HingeTerms terms, float* slopes, LaneSum* sums) {
  RANKFOLD_ASSERT(terms.count == padded(terms.count) && is_aligned(slopes));
  HWY_DYNAMIC_DISPATCH(hinge_slopes)(terms, slopes, sums);
}

}  // namespace rankfold::kernels
#endif
