#include "kernels/row_diagonal.hpp"

#include <cmath>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/row_diagonal.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

HWY_INLINE Vec weight_at(const RowDiagonal& row, std::size_t at) {
  return splat(row.ridge) + load(row.weight + at);
}

HWY_INLINE Vec spread_at(const RowDiagonal& row, const float* per_rating, std::size_t at) {
  return hn::MulAdd(splat(row.n), load(per_rating + at), load(row.spread + at));
}

HWY_INLINE Vec diagonal_at(const RowDiagonal& row, std::size_t at) {
  return weight_at(row, at) + spread_at(row, row.doubt, at);
}

/// It keeps the padding, where all else may be zero, from being divided by zero.
constexpr float least_divisor = 1e-30F;

float penalty_at(const RowDiagonal& row, const float* x) {
  Vec sum = zero();
  for (std::size_t at = 0; at < row.size; at += lanes) {
    const Vec away = load(x + at) - load(row.centre + at);
    sum = hn::MulAdd(weight_at(row, at) * away, away, sum);
  }
  return sum_of(sum);
}

float add_pull(const RowDiagonal& row, const float* x, float* HWY_RESTRICT residual) {
  Vec sum = zero();
  for (std::size_t at = 0; at < row.size; at += lanes) {
    const Vec point = load(x + at);
    const Vec away = point - load(row.centre + at);
    const Vec to_centre = weight_at(row, at) * away;
    const Vec to_zero = spread_at(row, row.doubt, at) * point;
    store(load(residual + at) - (to_centre + to_zero), residual + at);
    sum = sum + hn::MulAdd(to_centre, away, to_zero * point);
  }
  return sum_of(sum);
}

Direction next_direction(const RowDiagonal& row, const float* r, float previous_size,
                         float* HWY_RESTRICT p) {
  const auto scaled = [&](std::size_t at) HWY_ATTR {
    return load(r + at) /
           (weight_at(row, at) + spread_at(row, row.curvature, at) + splat(least_divisor));
  };
  // The first direction keeps nothing, and so need not wait for its own size.
  float kept = 0;
  if (previous_size < INFINITY) {
    Vec sum = zero();
    for (std::size_t at = 0; at < row.size; at += lanes)
      sum = hn::MulAdd(load(r + at), scaled(at), sum);
    kept = sum_of(sum) / previous_size;
  }
  Vec size = zero();
  Vec curvature = zero();
  for (std::size_t at = 0; at < row.size; at += lanes) {
    const Vec z = scaled(at);
    const Vec direction = hn::MulAdd(splat(kept), load(p + at), z);
    size = hn::MulAdd(load(r + at), z, size);
    curvature = hn::MulAdd(diagonal_at(row, at) * direction, direction, curvature);
    store(direction, p + at);
  }
  return {sum_of(size), sum_of(curvature)};
}

void move_residual(const RowDiagonal& row, float step, const float* sum, const float* p,
                   float* HWY_RESTRICT r) {
  for (std::size_t at = 0; at < row.size; at += lanes) {
    const Vec change = hn::NegMulAdd(diagonal_at(row, at), load(p + at), load(sum + at));
    store(hn::MulAdd(splat(step), change, load(r + at)), r + at);
  }
}

float spell_out(const RowDiagonal& row, float* HWY_RESTRICT diagonal, float* HWY_RESTRICT pull) {
  Vec sum = zero();
  for (std::size_t at = 0; at < row.size; at += lanes) {
    const Vec drawn = weight_at(row, at) * load(row.centre + at);
    store(diagonal_at(row, at), diagonal + at);
    store(drawn, pull + at);
    sum = hn::MulAdd(drawn, load(row.centre + at), sum);
  }
  return sum_of(sum);
}

void invert_roots(float* x, std::size_t size) {
  for (std::size_t at = 0; at < size; at += lanes)
    store(splat(1) / hn::Sqrt(load(x + at) + splat(least_divisor)), x + at);
}

void scale_by(float a, const float* x, const float* factors, float* y, std::size_t size) {
  for (std::size_t at = 0; at < size; at += lanes)
    store(splat(a) * load(x + at) * load(factors + at), y + at);
}

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankfold::kernels {

HWY_EXPORT(penalty_at);
HWY_EXPORT(add_pull);
HWY_EXPORT(next_direction);
HWY_EXPORT(move_residual);
HWY_EXPORT(spell_out);
HWY_EXPORT(invert_roots);
HWY_EXPORT(scale_by);

float penalty_at(const RowDiagonal& row, const float* x) {
  return HWY_DYNAMIC_DISPATCH(penalty_at)(row, x);
}

float add_pull(const RowDiagonal& row, const float* x, float* residual) {
  return HWY_DYNAMIC_DISPATCH(add_pull)(row, x, residual);
}

Direction next_direction(const RowDiagonal& row, const float* r, float previous_size, float* p) {
  return HWY_DYNAMIC_DISPATCH(next_direction)(row, r, previous_size, p);
}

void move_residual(const RowDiagonal& row, float step, const float* sum, const float* p, float* r) {
  HWY_DYNAMIC_DISPATCH(move_residual)(row, step, sum, p, r);
}

float spell_out(const RowDiagonal& row, float* diagonal, float* pull) {
  return HWY_DYNAMIC_DISPATCH(spell_out)(row, diagonal, pull);
}

void invert_roots(float* x, std::size_t size) { HWY_DYNAMIC_DISPATCH(invert_roots)(x, size); }

void scale_by(float a, const float* x, const float* factors, float* y, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(scale_by)(a, x, factors, y, size);
}

}  // namespace rankfold::kernels
#endif
