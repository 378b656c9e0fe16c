#include "kernels/matrix.hpp"

#include <cmath>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matrix.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

/// Sets each vector of the blocks that kernels use to value(its offset).
template <class Value>
HWY_INLINE void set_blocks(Square matrix, Value value) {
  const std::size_t stride = matrix.stride();
  for (std::size_t column = 0; column < stride; column += lanes) {
    const std::size_t end = padded(column + 1) * stride;
    for (std::size_t at = column; at < end; at += stride) store(value(at), matrix.values + at);
  }
}

void clear(Square matrix) {
  set_blocks(matrix, [](std::size_t) HWY_ATTR { return zero(); });
}

void add_square(Square matrix, const float* source) {
  set_blocks(matrix,
             [=](std::size_t at) HWY_ATTR { return load(matrix.values + at) + load(source + at); });
}

void add_outer(Square matrix, float a, const float* v) {
  const std::size_t stride = matrix.stride();
  for (std::size_t column = 0; column < matrix.k; column += lanes) {
    const Vec across = splat(a) * load(v + column);
    float* HWY_RESTRICT out = matrix.values + column;
    for (std::size_t row = 0; row < column + lanes; ++row, out += stride) {
      store(hn::MulAdd(splat(v[row]), across, load(out)), out);
    }
  }
}

void set_to_products(Square matrix, const float* rows, std::size_t stride) {
  // A block of products fills one vector, and each row that is loaded serves several.
  constexpr std::size_t across = HWY_MIN(lanes, 4);
  constexpr std::size_t down = lanes / across;
  for (std::size_t top = 0; top < matrix.k; top += down) {
    for (std::size_t left = top / across * across; left < matrix.k; left += across) {
      Vec sums[lanes];
      RANKFOLD_UNROLL
      for (Vec& sum : sums) sum = zero();
      for (std::size_t at = 0; at < stride; at += lanes) {
        RANKFOLD_UNROLL
        for (std::size_t i = 0; i < lanes; ++i) {
          sums[i] = hn::MulAdd(load(rows + (top + i / across) * stride + at),
                               load(rows + (left + i % across) * stride + at), sums[i]);
        }
      }
      HWY_ALIGN float block[lanes];
      store(sums_of(sums), block);
      RANKFOLD_UNROLL
      for (std::size_t i = 0; i < down; ++i)
        hwy::CopyBytes<across * sizeof(float)>(block + i * across, &matrix(top + i, left));
    }
  }
}

HWY_INLINE Vec lane_of(Vec value, std::size_t lane) {
  const auto index = hn::Set(hn::RebindToSigned<Tag>(), static_cast<std::int32_t>(lane));
  return hn::TableLookupLanes(value, hn::IndicesFromVec(Tag(), index));
}

/// Factors rows [first, first + strip), from which all earlier rows have been subtracted.
HWY_INLINE void factor_strip(Square matrix, std::size_t first, float* HWY_RESTRICT inverses) {
  const std::size_t stride = matrix.stride();
  const std::size_t diagonal = diagonal_of(first);
  float* top = &matrix(first, 0);

  // The vector that holds the diagonal is the critical path, so it stays in registers, and the
  // elimination does not wait for the square root.
  Vec rows[strip];
  RANKFOLD_UNROLL
  for (std::size_t i = 0; i < strip; ++i) rows[i] = load(top + i * stride + diagonal);
  RANKFOLD_UNROLL
  for (std::size_t i = 0; i < strip; ++i) {
    const Vec reciprocal = splat(1) / lane_of(rows[i], first - diagonal + i);
    const Vec ratio = rows[i] * reciprocal;
    RANKFOLD_UNROLL
    for (std::size_t below = i + 1; below < strip; ++below) {
      rows[below] = hn::NegMulAdd(lane_of(rows[i], first - diagonal + below), ratio, rows[below]);
    }
    inverses[i] = std::sqrt(hn::GetLane(reciprocal));
    store(rows[i] * splat(inverses[i]), top + i * stride + diagonal);
  }

  for (std::size_t column = diagonal + lanes; column < matrix.k; column += lanes) {
    RANKFOLD_UNROLL
    for (std::size_t i = 0; i < strip; ++i) {
      Vec row = load(top + i * stride + column);
      RANKFOLD_UNROLL
      for (std::size_t above = 0; above < i; ++above) {
        row = hn::NegMulAdd(splat(top[above * stride + first + i]), rows[above], row);
      }
      rows[i] = row * splat(inverses[i]);
      store(rows[i], top + i * stride + column);
    }
  }
}

bool cholesky(Square matrix, float* inverse_diagonal) {
  const std::size_t stride = matrix.stride();
  for (std::size_t i = matrix.k; i % strip != 0; ++i) matrix(i, i) = 1;
  for (std::size_t row = 0; row < matrix.k; row += strip) {
    if (row > 0) {
      multiply_strip<Mode::subtract>({matrix.values + row, stride, matrix.values, stride, row},
                                     diagonal_of(row), matrix.k, &matrix(row, 0), stride);
    }
    factor_strip(matrix, row, inverse_diagonal + row);
  }
  // A bad pivot need not spread to later strips: Highway's emulated vectors take 1 / 0 for 0.
  const std::span inverses(inverse_diagonal, matrix.k);
  return std::ranges::all_of(inverses,
                             [](float value) { return value > 0 && std::isfinite(value); });
}

void solve_lower(Square factor, const float* inverse_diagonal, float* HWY_RESTRICT b,
                 float* HWY_RESTRICT y) {
  const std::size_t stride = factor.stride();
  for (std::size_t first = 0; first < factor.k; first += strip) {
    const float* top = &factor(first, 0);
    float solved[strip];
    RANKFOLD_UNROLL
    for (std::size_t i = 0; i < strip; ++i) {
      float rest = b[first + i];
      RANKFOLD_UNROLL
      for (std::size_t above = 0; above < i; ++above) {
        rest -= top[above * stride + first + i] * solved[above];
      }
      y[first + i] = solved[i] = rest * inverse_diagonal[first + i];
    }
    for (std::size_t column = diagonal_of(first + strip); column < factor.k; column += lanes) {
      Vec rest = load(b + column);
      RANKFOLD_UNROLL
      for (std::size_t i = 0; i < strip; ++i) {
        rest = hn::NegMulAdd(splat(solved[i]), load(top + i * stride + column), rest);
      }
      store(rest, b + column);
    }
  }
}

void solve_upper(Square factor, const float* inverse_diagonal, const float* HWY_RESTRICT y,
                 float* HWY_RESTRICT x) {
  const std::size_t stride = factor.stride();
  for (std::size_t at = 0; at < stride; at += lanes) store(zero(), x + at);
  for (std::size_t last = round_up(factor.k, strip); last > 0; last -= strip) {
    const std::size_t first = last - strip;
    const float* top = &factor(first, 0);
    // The unsolved part of x is still zero, so whole vectors give the solved part's share.
    Vec sums[lanes];
    RANKFOLD_UNROLL
    for (Vec& sum : sums) sum = zero();
    for (std::size_t column = diagonal_of(last); column < factor.k; column += lanes) {
      RANKFOLD_UNROLL
      for (std::size_t i = 0; i < strip; ++i) {
        sums[i] = hn::MulAdd(load(top + i * stride + column), load(x + column), sums[i]);
      }
    }
    HWY_ALIGN float known[lanes];
    store(sums_of(sums), known);
    float solved[strip];
    RANKFOLD_UNROLL
    for (std::size_t step = 1; step <= strip; ++step) {
      const std::size_t i = strip - step;
      float rest = y[first + i] - known[i];
      RANKFOLD_UNROLL
      for (std::size_t below = strip - 1; below > i; --below) {
        rest -= top[i * stride + first + below] * solved[below];
      }
      x[first + i] = solved[i] = rest * inverse_diagonal[first + i];
    }
  }
}

void multiply(const float* left, std::size_t rows, const float* right, std::size_t depth,
              float* out) {
  for (std::size_t column = 0; column < right_tile; column += 3 * lanes) {
    for (std::size_t row = 0; row < rows; row += strip) {
      multiply_strip<Mode::assign>({left + row, left_tile, right, right_tile, depth}, column,
                                   column + 3 * lanes, out + row * right_tile, right_tile);
    }
  }
}

std::size_t find_at_least(const float* scores, std::size_t from, float threshold) {
  for (; from % lanes != 0; ++from) {
    if (scores[from] >= threshold) return from;
  }
  for (; from < right_tile; from += lanes) {
    const auto found = hn::Ge(load(scores + from), splat(threshold));
    if (!hn::AllFalse(Tag(), found)) return from + hn::FindFirstTrue(Tag(), found);
  }
  return right_tile;
}

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankfold::kernels {

HWY_EXPORT(clear);
HWY_EXPORT(add_square);
HWY_EXPORT(set_to_products);
HWY_EXPORT(add_outer);
HWY_EXPORT(cholesky);
HWY_EXPORT(solve_lower);
HWY_EXPORT(solve_upper);
HWY_EXPORT(multiply);
HWY_EXPORT(find_at_least);

void clear(Square matrix) { HWY_DYNAMIC_DISPATCH(clear)(matrix); }

void add_square(Square matrix, const float* source) {
  RANKFOLD_ASSERT(is_aligned(matrix.values) && is_aligned(source));
  HWY_DYNAMIC_DISPATCH(add_square)(matrix, source);
}

void set_to_products(Square matrix, const float* rows, std::size_t stride) {
  HWY_DYNAMIC_DISPATCH(set_to_products)(matrix, rows, stride);
}

void add_outer(Square matrix, float a, const float* v) {
  HWY_DYNAMIC_DISPATCH(add_outer)(matrix, a, v);
}

bool cholesky(Square matrix, float* inverse_diagonal) {
  return HWY_DYNAMIC_DISPATCH(cholesky)(matrix, inverse_diagonal);
}

void solve_lower(Square factor, const float* inverse_diagonal, float* b, float* y) {
  HWY_DYNAMIC_DISPATCH(solve_lower)(factor, inverse_diagonal, b, y);
}

void solve_upper(Square factor, const float* inverse_diagonal, const float* y, float* x) {
  HWY_DYNAMIC_DISPATCH(solve_upper)(factor, inverse_diagonal, y, x);
}

void multiply(const float* left, std::size_t rows, const float* right, std::size_t depth,
              float* out) {
  HWY_DYNAMIC_DISPATCH(multiply)(left, rows, right, depth, out);
}

std::size_t find_at_least(const float* scores, std::size_t from, float threshold) {
  return HWY_DYNAMIC_DISPATCH(find_at_least)(scores, from, threshold);
}

}  // namespace rankfold::kernels
#endif
