#include "kernels/rows.hpp"

#include <numeric>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

/// Rows are taken this many at a time, so that they stay in the first-level cache between their dot
/// products and their combination.
constexpr std::size_t chunk = 16;
static_assert(chunk % lanes == 0);

/// How many rows ahead a narrow row is prefetched. Any further, and rows evict each other from the
/// first-level cache before they are used.
constexpr std::size_t prefetch_distance = 24;

/// The same for rows of one cache line, which pass twice as fast.
constexpr std::size_t longest_distance = 48;

/// The share of a later row that a loop prefetches with each row. Prefetches that come in a burst
/// stall the core, so where two loops take turns, each asks for half.
enum class Fetch { all, first_half, second_half };

/// In the place of coefficients. A sum waits half as long for its last term as a multiply-add does.
struct One {};

using WordTag = hn::RebindToUnsigned<Tag>;
constexpr std::uint32_t upper_half = 0xFFFF0000;

/// A pass over gathered rows of `width` numbers.
template <class Width, bool is_halved = false>
struct RowPass {
  const float* table;
  const RowNumber* index;
  Width width;
  std::size_t size;
  bool prefetches;

  [[nodiscard]] HWY_INLINE std::size_t stride() const { return is_halved ? halved(width) : width; }
  [[nodiscard]] HWY_INLINE const float* row(std::size_t j) const {
    return table + index[j] * stride();
  }

  /// A row's numbers from `group` + `at` on, where `group` is a multiple of 32.
  static HWY_INLINE Vec numbers(const float* row, std::size_t group, std::size_t at) {
    if constexpr (!is_halved) return load(row + group + at);
    const auto words = hn::BitCast(WordTag(), load(row + group / 2 + at / 32 * 16 + at % 16));
    return hn::BitCast(
        Tag(), at % 32 < 16 ? hn::ShiftLeft<16>(words) : words & hn::Set(WordTag(), upper_half));
  }

  template <Fetch fetch>
  HWY_INLINE void prefetch_after(std::size_t j) const {
    if (!prefetches) return;
    // A chunk of wide rows alone fills the first-level cache, so they go to the second.
    const bool is_wide = stride() > 128;
    const std::size_t distance = stride() <= 16   ? longest_distance
                                 : stride() <= 64 ? prefetch_distance
                                                  : chunk;
    const float* later = row(j + distance);
    const std::size_t middle = padded(stride() / 2);
    const std::size_t end = fetch == Fetch::first_half ? middle : stride();
    for (std::size_t at = fetch == Fetch::second_half ? middle : 0; at < end; at += 16) {
      is_wide ? __builtin_prefetch(later + at, 0, 2) : __builtin_prefetch(later + at, 0, 3);
    }
  }

  /// Lane i is x · v_{first + i}.
  template <Fetch fetch>
  HWY_INLINE Vec dots(std::size_t first, const float* HWY_RESTRICT x) const {
    constexpr std::size_t chains = HWY_MIN(lanes, 4);  // Enough to hide the latency of a sum.
    Vec sums[lanes];
    RANKFOLD_UNROLL
    for (Vec* sum = sums; sum < sums + lanes; sum += chains, first += chains) {
      if (width >= 64 && first >= size) {
        std::fill_n(sum, chains, zero());
        continue;
      }
      const float* v[chains];
      RANKFOLD_UNROLL
      for (std::size_t i = 0; i < chains; ++i) {
        prefetch_after<fetch>(first + i);
        v[i] = row(first + i);
        sum[i] = zero();
      }
#pragma GCC unroll 4
      for (std::size_t group = 0; group < width; group += 32) {
        RANKFOLD_UNROLL
        for (std::size_t at = 0; at < 32; at += lanes) {
          if (group + at >= width) break;
          const Vec part = load(x + group + at);
          RANKFOLD_UNROLL
          for (std::size_t i = 0; i < chains; ++i)
            sum[i] = hn::MulAdd(part, numbers(v[i], group, at), sum[i]);
        }
      }
    }
    return sums_of(sums);
  }

  /// sum += Σ coefficient(j) v_j, in panels of columns that stay in registers. It calls also(j)
  /// once for each row.
  template <Fetch fetch, class Coefficient, class Also>
  HWY_INLINE void combine(Range range, Coefficient coefficient, float* HWY_RESTRICT sum,
                          Also also) const {
    constexpr std::size_t panel = HWY_MAX(8, 32 / lanes);
#pragma GCC unroll 2
    for (std::size_t column = 0; column < width; column += panel * lanes) {
      const std::size_t vectors = (width - column) / lanes;
      Vec totals[panel];
      RANKFOLD_UNROLL
      for (std::size_t i = 0; i < panel; ++i) {
        totals[i] = i < vectors ? load(sum + column + i * lanes) : zero();
      }
      for (std::size_t j = range.begin; j < range.end; ++j) {
        if (column == 0) prefetch_after<fetch>(j);
        if (column == 0) also(j);
        const float* v = row(j);
        RANKFOLD_UNROLL
        for (std::size_t i = 0; i < panel; ++i) {
          if (i >= vectors) break;
          const Vec term = numbers(v, column, i * lanes);
          if constexpr (std::is_same_v<Coefficient, One>) {
            totals[i] = totals[i] + term;
          } else {
            totals[i] = hn::MulAdd(splat(coefficient(j)), term, totals[i]);
          }
        }
      }
      RANKFOLD_UNROLL
      for (std::size_t i = 0; i < panel; ++i) {
        if (i < vectors) store(totals[i], sum + column + i * lanes);
      }
    }
  }
};

/// Calls body(pass). A row width of up to 128 is a compile-time constant there, so that the loops
/// over a row unroll.
template <bool may_be_halved = false, std::size_t fixed = 16, class Body>
HWY_INLINE void with_pass(const Gathered& rows, Body body) {
  const std::size_t numbers = may_be_halved ? HWY_MAX(rows.width, rows.stride) : rows.stride;
  const auto run = [&]<class Width>(Width width) HWY_ATTR {
    const PaddedIndex<longest_distance + lanes> index(rows);
    const std::size_t size = rows.index.size();
    if constexpr (may_be_halved) {
      if (width > 16 && width > rows.stride)
        return body(RowPass<Width, true>{rows.table, index.data(), width, size, !rows.are_cached});
    }
    body(RowPass<Width>{rows.table, index.data(), width, size, !rows.are_cached});
  };
  if constexpr (lanes < 8 || fixed > 128) {
    run(numbers);
  } else if (numbers == fixed) {
    run(std::integral_constant<std::size_t, fixed>());
  } else {
    with_pass<may_be_halved, fixed + 16>(rows, body);
  }
}

float dot(const float* x, const float* y, std::size_t stride) {
  Vec sum = zero();
  for (std::size_t at = 0; at < stride; at += lanes) {
    sum = hn::MulAdd(load(x + at), load(y + at), sum);
  }
  return sum_of(sum);
}

std::size_t lane_count() { return lanes; }

void add_terms(const float* terms, std::size_t count, LaneSum& sum) {
  Vec total = load(sum.lanes.data());
  for (std::size_t at = 0; at < count; at += lanes) {
    const auto is_real = hn::FirstN(Tag(), HWY_MIN(lanes, count - at));
    total = total + hn::IfThenElseZero(is_real, load(terms + at));
  }
  store(total, sum.lanes.data());
}

float total_of(const LaneSum& sum) { return sum_of(load(sum.lanes.data())); }

void scale(float a, const float* x, float* y, std::size_t stride) {
  for (std::size_t at = 0; at < stride; at += lanes) store(splat(a) * load(x + at), y + at);
}

void mix(float a, const float* x, float b, float* y, std::size_t stride) {
  for (std::size_t at = 0; at < stride; at += lanes) {
    store(hn::MulAdd(splat(a), load(x + at), splat(b) * load(y + at)), y + at);
  }
}

void add_column_products(RowPairs rows, std::size_t count, std::size_t stride,
                         float* HWY_RESTRICT sum) {
  for (std::size_t j = 0; j < count; ++j) {
    const Vec weight = splat(rows.weights != nullptr ? rows.weights[j] : 1);
    for (std::size_t at = 0; at < stride; at += lanes) {
      const Vec y = rows.y != nullptr ? load(rows.y + j * stride + at) : splat(1);
      store(hn::MulAdd(weight * load(rows.x + j * stride + at), y, load(sum + at)), sum + at);
    }
  }
}

void copy_rows(const Gathered& rows, float* out) {
  const PaddedIndex<longest_distance> index(rows);
  const RowPass<std::size_t> pass{rows.table, index.data(), rows.stride, rows.index.size(), true};
  for (std::size_t j = 0; j < pass.size; ++j, out += rows.stride) {
    pass.prefetch_after<Fetch::all>(j);
    for (std::size_t at = 0; at < rows.stride; at += lanes) store(load(pass.row(j) + at), out + at);
  }
}

void halve(const float* rows, std::size_t count, std::size_t stride, float* out) {
  const auto rounded = [](const float* from) HWY_ATTR {
    return hn::BitCast(WordTag(), load(from)) + hn::Set(WordTag(), 0x8000);
  };
  for (const float* row = rows; row < rows + count * stride; row += stride) {
    for (std::size_t group = 0; group < stride; group += 32) {
      for (std::size_t at = group; at < group + 16; at += lanes, out += lanes) {
        auto words = hn::ShiftRight<16>(rounded(row + at));
        if (at + 16 < stride) words |= rounded(row + at + 16) & hn::Set(WordTag(), upper_half);
        store(hn::BitCast(Tag(), words), out);
      }
    }
  }
}

void dots(const Gathered& rows, const float* x, float* out) {
  const std::size_t size = rows.index.size();
  with_pass(rows, [=](auto pass) HWY_ATTR {
    for (std::size_t at = 0; at < size; at += lanes) {
      store(pass.template dots<Fetch::all>(at, x), out + at);
    }
  });
}

void add_combination(const Gathered& rows, const float* coefficients, float* sum) {
  const std::size_t size = rows.index.size();
  with_pass(rows, [=](auto pass) HWY_ATTR {
    for (std::size_t first = 0; first < size; first += chunk) {
      pass.template combine<Fetch::all>(
          {first, HWY_MIN(first + chunk, size)}, [=](std::size_t j) { return coefficients[j]; },
          sum, [](std::size_t) {});
    }
  });
}

void add_rows(const Gathered& rows, float* sum, const ExtraSums& extras) {
  with_pass<true>(rows, [&, extras](auto pass) HWY_ATTR {
    float first_extra = extras.sums.front();
    float last_extra = extras.sums.back();
    const std::size_t step = pass.width <= 8 * lanes ? max_gathered : chunk;
    for (std::size_t first = 0; first < pass.size; first += step) {
      pass.template combine<Fetch::all>(
          {first, HWY_MIN(first + step, pass.size)}, One(), sum, [&](std::size_t j) {
            const float* own = extras.table + pass.index[j] * extras.stride;
            first_extra += own[0];
            last_extra += own[extras.sums.size() - 1];
          });
    }
    extras.sums.front() = first_extra;
    extras.sums.back() = last_extra;
  });
}

template <bool adds, class Pass>
HWY_NOINLINE void residuals_of(const Pass& given, const Terms& its_terms, const float* x,
                               float offset, const ResidualSums& sums) {
  const Pass pass = given;
  const Terms terms = its_terms;
  const std::size_t size = pass.size;
  constexpr Fetch fetch = adds ? Fetch::first_half : Fetch::all;
  float* sum = sums.vector;
  float total = *sums.total;
  Vec objective = load(sums.objective->lanes.data());
  for (std::size_t first = 0; first < size; first += chunk) {
    const std::size_t end = HWY_MIN(first + chunk, size);
    HWY_ALIGN float residuals[chunk];
    for (std::size_t at = first; at < end; at += lanes) {
      const auto is_real = hn::FirstN(Tag(), HWY_MIN(lanes, end - at));
      const Vec score = pass.template dots<fetch>(at, x) + splat(offset);
      const Vec weight = terms.weights != nullptr ? load(terms.weights + at) : splat(1);
      const Vec target = terms.targets != nullptr ? load(terms.targets + at) : zero();
      const Vec constant =
          terms.constants != nullptr ? load(terms.constants + at) : target * target;
      const Vec residual = hn::NegMulAdd(weight, score, target);
      const Vec term = hn::NegMulAdd(score, target + residual, constant);
      objective = objective + hn::IfThenElseZero(is_real, term);
      store(residual, residuals + (at - first));
    }
    const auto coefficient = [&](std::size_t j) HWY_ATTR { return residuals[j - first]; };
    const auto add_up = [&](std::size_t j) HWY_ATTR { total += coefficient(j); };
    if (adds) pass.template combine<Fetch::second_half>({first, end}, coefficient, sum, add_up);
  }
  *sums.total = total;
  store(objective, sums.objective->lanes.data());
}

void add_residuals(const Gathered& rows, const Terms& terms, const float* x, float offset,
                   const ResidualSums& sums) {
  with_pass<true>(rows, [&](const auto& pass) HWY_ATTR {
    if (sums.vector == nullptr) return residuals_of<false>(pass, terms, x, offset, sums);
    residuals_of<true>(pass, terms, x, offset, sums);
  });
}

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankfold::kernels {

HWY_EXPORT(dot);
HWY_EXPORT(lane_count);
HWY_EXPORT(add_terms);
HWY_EXPORT(total_of);
HWY_EXPORT(scale);
HWY_EXPORT(mix);
HWY_EXPORT(add_column_products);
HWY_EXPORT(copy_rows);
HWY_EXPORT(halve);
HWY_EXPORT(dots);
HWY_EXPORT(add_rows);
HWY_EXPORT(add_combination);
HWY_EXPORT(add_residuals);

Gathered consecutive(const float* table, std::size_t stride, std::size_t count) {
  RANKFOLD_ASSERT(count <= max_gathered);
  static const auto index = [] {
    std::array<RowNumber, max_gathered> numbers{};
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  return {table, stride, std::span(index).first(count)};
}

float dot(const float* x, const float* y, std::size_t stride) {
  RANKFOLD_ASSERT(is_aligned(x) && is_aligned(y) && stride == padded(stride));
  return HWY_DYNAMIC_DISPATCH(dot)(x, y, stride);
}

std::size_t lane_count() { return HWY_DYNAMIC_DISPATCH(lane_count)(); }

void add_terms(const float* terms, std::size_t count, LaneSum& sum) {
  HWY_DYNAMIC_DISPATCH(add_terms)(terms, count, sum);
}

float total_of(const LaneSum& sum) { return HWY_DYNAMIC_DISPATCH(total_of)(sum); }

void scale(float a, const float* x, float* y, std::size_t stride) {
  RANKFOLD_ASSERT(is_aligned(x) && is_aligned(y) && stride == padded(stride));
  HWY_DYNAMIC_DISPATCH(scale)(a, x, y, stride);
}

void mix(float a, const float* x, float b, float* y, std::size_t stride) {
  RANKFOLD_ASSERT(is_aligned(x) && is_aligned(y) && stride == padded(stride));
  HWY_DYNAMIC_DISPATCH(mix)(a, x, b, y, stride);
}

void add_column_products(RowPairs rows, std::size_t count, std::size_t stride, float* sum) {
  RANKFOLD_ASSERT(is_aligned(rows.x) && is_aligned(rows.y) && is_aligned(sum));
  HWY_DYNAMIC_DISPATCH(add_column_products)(rows, count, stride, sum);
}

void copy_rows(const Gathered& rows, float* out) {
  RANKFOLD_ASSERT(is_whole(rows) && is_aligned(out));
  HWY_DYNAMIC_DISPATCH(copy_rows)(rows, out);
}

void halve(const float* rows, std::size_t count, std::size_t stride, float* out) {
  RANKFOLD_ASSERT(is_aligned(rows) && is_aligned(out) && stride == padded(stride));
  HWY_DYNAMIC_DISPATCH(halve)(rows, count, stride, out);
}

void add_rows(const Gathered& rows, float* sum, const ExtraSums& extras) {
  RANKFOLD_ASSERT(is_whole(rows) && is_aligned(sum));
  RANKFOLD_ASSERT(extras.sums.size() == 1 || extras.sums.size() == 2);
  HWY_DYNAMIC_DISPATCH(add_rows)(rows, sum, extras);
}

void dots(const Gathered& rows, const float* x, float* out) {
  RANKFOLD_ASSERT(is_whole(rows) && is_aligned(x) && is_aligned(out));
  HWY_DYNAMIC_DISPATCH(dots)(rows, x, out);
}

void add_combination(const Gathered& rows, const float* coefficients, float* sum) {
  RANKFOLD_ASSERT(is_whole(rows) && is_aligned(sum));
  HWY_DYNAMIC_DISPATCH(add_combination)(rows, coefficients, sum);
}

void add_residuals(const Gathered& rows, const Terms& terms, const float* x, float offset,
                   const ResidualSums& sums) {
  RANKFOLD_ASSERT(is_whole(rows) && is_aligned(x) && is_aligned(sums.vector));
  RANKFOLD_ASSERT(is_aligned(terms.weights) && is_aligned(terms.targets));
  HWY_DYNAMIC_DISPATCH(add_residuals)(rows, terms, x, offset, sums);
}

}  // namespace rankfold::kernels
#endif
