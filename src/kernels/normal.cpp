#include "kernels/normal.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normal.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

// After simd-inl.hpp, which includes Highway itself.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

constexpr float least_mass = 1e-30F;

/// first + x (second + x (…))
template <class... Rest>
HWY_INLINE Vec polynomial(Vec x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(x, polynomial(x, rest...), splat(first));
  }
}

/// Φ(x), from a Chebyshev fit of erfc that keeps its relative accuracy far into the lower tail.
HWY_INLINE Vec cdf(Vec x) {
  const Vec z = hn::Min(hn::Abs(x), splat(12)) * splat(0.70710678F);
  const Vec t = splat(1) / hn::MulAdd(splat(0.5F), z, splat(1));
  const Vec fit = polynomial(t, -1.26551223F, 1.00002368F, 0.37409196F, 0.09678418F, -0.18628806F,
                             0.27886807F, -1.13520398F, 1.48851587F, -0.82215223F, 0.17087277F);
  const Vec tail = splat(0.5F) * t * hn::Exp(Tag(), hn::NegMulAdd(z, z, fit));
  return hn::IfThenElse(hn::Lt(x, zero()), tail, splat(1) - tail);
}

/// Φ⁻¹(p), by the seven-digit rational fits of Wichura's algorithm AS 241.
HWY_INLINE Vec quantile(Vec p) {
  const Vec q = p - splat(0.5F);
  const Vec c = hn::NegMulAdd(q, q, splat(0.180625F));
  const Vec tail_mass = hn::Max(hn::Min(p, splat(1) - p), splat(least_mass));
  const Vec r = hn::Sqrt(hn::Neg(hn::Log(Tag(), tail_mass)));
  const Vec near = r - splat(1.6F);
  const Vec far = r - splat(5);
  const auto is_central = hn::Gt(c, zero());
  const auto is_near = hn::Lt(far, zero());
  const Vec numerator = hn::IfThenElse(
      is_central, q * polynomial(c, 3.3871327179F, 50.434271938F, 159.29113202F, 59.109374720F),
      hn::IfThenElse(is_near,
                     polynomial(near, 1.4234372777F, 2.7568153900F, 1.3067284816F, 0.17023821103F),
                     polynomial(far, 6.6579051150F, 3.0812263860F, 0.42868294337F, 0.0173372040F)));
  const Vec denominator =
      hn::IfThenElse(is_central, polynomial(c, 1.0F, 17.895169469F, 78.757757664F, 67.187563600F),
                     hn::IfThenElse(is_near, polynomial(near, 1.0F, 0.73700164250F, 0.12021132975F),
                                    polynomial(far, 1.0F, 0.24197894225F, 0.012258202635F)));
  return hn::CopySign(numerator / denominator, q);
}

/// An interval, mirrored if need be so that it lies towards the lower tail, where Φ is accurate.
struct Interval {
  Vec sign;
  Vec low;
  Vec high;

  HWY_INLINE Interval(Vec lower, Vec upper)
      : sign(hn::CopySign(splat(1), hn::Neg(lower + upper))),
        low(hn::Min(sign * lower, sign * upper)),
        high(hn::Max(sign * lower, sign * upper)) {}
};

void normal_cdf(float* values, std::size_t count) {
  for (std::size_t j = 0; j < count; j += lanes) store(cdf(load(values + j)), values + j);
}

void normal_quantile(float* values, std::size_t count) {
  for (std::size_t j = 0; j < count; j += lanes) store(quantile(load(values + j)), values + j);
}

void log_normal_mass(const float* lower, const float* upper, std::size_t count, float* out) {
  for (std::size_t j = 0; j < count; j += lanes) {
    const Interval interval(load(lower + j), load(upper + j));
    const Vec mass = cdf(interval.high) - cdf(interval.low);
    store(hn::Log(Tag(), hn::Max(mass, splat(least_mass))), out + j);
  }
}

void truncated_normal(const float* lower, const float* upper, std::size_t count, float* draws) {
  for (std::size_t j = 0; j < count; j += lanes) {
    const Interval interval(load(lower + j), load(upper + j));
    const Vec below = cdf(interval.low);
    const Vec p = hn::MulAdd(load(draws + j), cdf(interval.high) - below, below);
    const Vec draw = quantile(hn::Min(p, splat(1 - 0x1p-24F)));
    store(interval.sign * hn::Min(hn::Max(draw, interval.low), interval.high), draws + j);
  }
}

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankfold::kernels {

HWY_EXPORT(normal_cdf);
HWY_EXPORT(normal_quantile);
HWY_EXPORT(log_normal_mass);
HWY_EXPORT(truncated_normal);

void normal_cdf(float* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(normal_cdf)(values, count);
}

void normal_quantile(float* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(normal_quantile)(values, count);
}

void log_normal_mass(const float* lower, const float* upper, std::size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(log_normal_mass)(lower, upper, count, out);
}

void truncated_normal(const float* lower, const float* upper, std::size_t count, float* draws) {
  HWY_DYNAMIC_DISPATCH(truncated_normal)(lower, upper, count, draws);
}

}  // namespace rankfold::kernels
#endif
