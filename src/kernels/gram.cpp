#include <cmath>

#include "kernels/matrix.hpp"
#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gram.cpp"
#include <hwy/foreach_target.h>

#include "kernels/diagonals-inl.hpp"
#include "kernels/tiles-inl.hpp"

#ifndef RANKFOLD_GRAM_BLOCK
#define RANKFOLD_GRAM_BLOCK
namespace rankfold::kernels {
namespace {

/// An odd number of cache lines, so that a column of the block spreads over all cache sets.
constexpr std::size_t block_stride(std::size_t k) { return padded(k) | 16U; }

/// The rows of the block with the widest vectors.
constexpr std::size_t max_gram_block = 64;

}  // namespace
}  // namespace rankfold::kernels
#endif

HWY_BEFORE_NAMESPACE();
namespace rankfold::kernels::HWY_NAMESPACE {

/// Rows are copied this many at a time, so that they stay in the first-level cache, which is larger
/// in processors with the widest vectors.
constexpr std::size_t gram_block = lanes == 16 ? max_gram_block : 48;

/// Accumulates a Gram matrix one block of rows at a time: its symmetric blocks by wrapped
/// diagonals, and the rest in register tiles.
template <bool has_weights>
struct GramPass {
  Gathered rows;
  Terms terms;
  GramSums sums;
  float* block;

  /// The strips of register tiles that a block takes.
  [[nodiscard]] std::size_t strips() const { return (sums.matrix.k - 1) / lanes * lanes / strip; }

  /// With so many, the next block is prefetched a share before each. Asking for it all while this
  /// one is gathered would be faster than memory delivers.
  static constexpr std::size_t least_strips = 4;

  /// Copies √w_j v_j to the block, and meanwhile adds to the vector sums and the wrapped diagonals.
  /// `starts` has the rows of this block, and from `gram_block` on those to prefetch.
  template <std::size_t width>
  HWY_NOINLINE void gather(const float* const* starts, Range range, std::size_t column) const {
    constexpr std::size_t count = diagonals + 2;
    Vec totals[width * count];
    const auto place_of = [&](std::size_t i) HWY_ATTR {
      const std::size_t at = column + i / count * lanes;
      const std::size_t which = i % count;
      return which == 0   ? sums.projected + at
             : which == 1 ? sums.weighted + at
                          : sums.wrapped + at * diagonals + (which - 2) * lanes;
    };
    RANKFOLD_UNROLL
    for (std::size_t i = 0; i < width * count; ++i) totals[i] = load(place_of(i));
    const Terms term = terms;
    const bool prefetches = strips() < least_strips;
    const std::size_t stride = block_stride(sums.matrix.k);
    float* out = block + column;
    for (std::size_t j = range.begin; j < range.end; ++j, ++starts, out += stride) {
      const float* row = starts[0] + column;
      const float* soon = starts[gram_block] + column;
      const Vec target = splat(term.targets != nullptr ? term.targets[j] : 0);
      const Vec root = splat(has_weights ? std::sqrt(term.weights[j]) : 1);
      RANKFOLD_UNROLL
      for (std::size_t v = 0; v < width; ++v) {
        if (prefetches) __builtin_prefetch(soon + v * lanes, 0, 3);
        Vec* total = totals + v * count;
        const Vec value = load(row + v * lanes);
        const Vec x = has_weights ? root * value : value;
        store(x, out + v * lanes);
        total[0] = hn::MulAdd(target, value, total[0]);
        total[1] = has_weights ? hn::MulAdd(root, x, total[1]) : total[1] + x;
        RANKFOLD_UNROLL
        for (std::size_t d = 0; d < diagonals; ++d) {
          total[2 + d] = add_diagonal(x, d, total[2 + d]);
        }
      }
    }
    RANKFOLD_UNROLL
    for (std::size_t i = 0; i < width * count; ++i) store(totals[i], place_of(i));
  }

  void run() const {
    const std::size_t k = sums.matrix.k;
    const std::size_t stride = block_stride(k);
    const PaddedIndex<gram_block> index(rows);
    constexpr std::size_t width = lanes == 16 ? 2 : 1;
    for (std::size_t first = 0; first < rows.index.size(); first += gram_block) {
      const Range range{first, HWY_MIN(first + gram_block, rows.index.size())};
      const float* starts[2 * gram_block];
      for (std::size_t j = 0; j < gram_block + range.size(); ++j) {
        starts[j] = rows.table + index.data()[first + j] * rows.stride;
      }
      std::size_t column = 0;
      for (; column + (width - 1) * lanes < k; column += width * lanes) {
        gather<width>(starts, range, column);
      }
      if (column < k) gather<1>(starts, range, column);
      for (std::size_t row = 0; row < strips() * strip; row += strip) {
        const Range share = Range{0, range.size()}.share(row / strip, strips());
        for (std::size_t j = share.begin; j < share.end && strips() >= least_strips; ++j) {
          for (std::size_t at = 0; at < k; at += 16)
            __builtin_prefetch(starts[gram_block + j] + at, 0, 2);
        }
        multiply_strip<Mode::add>({block + row, stride, block, stride, range.size()},
                                  diagonal_of(row) + lanes, k, &sums.matrix(row, 0),
                                  sums.matrix.stride());
      }
    }
  }
};

void add_gram(const Gathered& rows, Terms terms, const GramSums& sums, float* workspace) {
  if (rows.index.empty()) return;
  if (terms.weights != nullptr) return GramPass<true>{rows, terms, sums, workspace}.run();
  GramPass<false>{rows, terms, sums, workspace}.run();
}

void unwrap_gram(const GramSums& sums) {
  const std::size_t stride = sums.matrix.stride();
  for (std::size_t column = 0; column < sums.matrix.k; column += lanes) {
    const float* HWY_RESTRICT from = sums.wrapped + column * diagonals;
    float* HWY_RESTRICT corner = &sums.matrix(column, column);
    RANKFOLD_UNROLL
    for (std::size_t d = 0; d < diagonals; ++d) {
      RANKFOLD_UNROLL
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        const auto [a, b] = lanes_of(d, lane);
        if (2 * d == lanes && a > b) continue;
        corner[HWY_MIN(a, b) * stride + HWY_MAX(a, b)] += from[d * lanes + lane];
      }
    }
  }
}

}  // namespace rankfold::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankfold::kernels {

HWY_EXPORT(add_gram);
HWY_EXPORT(unwrap_gram);

std::size_t gram_workspace(std::size_t k) { return max_gram_block * block_stride(k); }

void add_gram(const Gathered& rows, Terms terms, const GramSums& sums, float* workspace) {
  RANKFOLD_ASSERT(is_whole(rows) && rows.stride == sums.matrix.stride());
  RANKFOLD_ASSERT(is_aligned(sums.wrapped) && is_aligned(workspace));
  HWY_DYNAMIC_DISPATCH(add_gram)(rows, terms, sums, workspace);
}

void unwrap_gram(const GramSums& sums) { HWY_DYNAMIC_DISPATCH(unwrap_gram)(sums); }

}  // namespace rankfold::kernels
#endif
