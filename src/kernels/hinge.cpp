#include "kernels/hinge.hpp"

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

LinePoint hinge_along(HingeTerms terms, const float* changes, float step) {
  Vec value = zero();
  Vec slope = zero();
  Vec curvature = zero();
  for (std::size_t j = 0; j < terms.count; j += lanes) {
    const Vec label = load(terms.labels + j);
    const Vec change = load(changes + j);
    const Vec gap = shortfall(label, hn::MulAdd(splat(step), change, load(terms.scores + j)));
    const Vec p = pull(gap);
    const Vec weight = hn::Abs(label);
    value = hn::MulAdd(weight * p, hn::NegMulAdd(splat(0.5F), p, gap), value);
    slope = hn::NegMulAdd(label * p, change, slope);
    curvature = hn::MulAdd(hn::IfThenElseZero(hn::Eq(p, gap), weight * change), change, curvature);
  }
  return {sum_of(value), sum_of(slope), sum_of(curvature)};
}

float hinge_slopes(HingeTerms terms, float* slopes) {
  Vec sum = zero();
  for (std::size_t j = 0; j < terms.count; j += lanes) {
    const Vec label = load(terms.labels + j);
    const Vec slope = hn::Neg(label * pull(shortfall(label, load(terms.scores + j))));
    store(slope, slopes + j);
    sum = sum + slope;
  }
  return sum_of(sum);
}

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankfold::kernels {

HWY_EXPORT(hinge_along);
HWY_EXPORT(hinge_slopes);

LinePoint hinge_along(HingeTerms terms, const float* changes, float step) {
  return HWY_DYNAMIC_DISPATCH(hinge_along)(terms, changes, step);
}

float hinge_slopes(HingeTerms terms, float* slopes) {
  return HWY_DYNAMIC_DISPATCH(hinge_slopes)(terms, slopes);
}

}  // namespace rankfold::kernels
#endif
