#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/buffer.hpp"
#include "core/parallel.hpp"
#include "core/partition.hpp"

namespace rankfold {

/// The light tasks of a loop are this many steps long: a few microseconds of work.
inline constexpr Count task_length = 8192;

/// Calls step(i) for each i below `count`, on all threads.
template <class Step>
void parallel_steps(Count count, Step step) {
  parallel_chunks(count, task_length, [&](Range chunk, int) {
    for (Count i = chunk.begin; i < chunk.end; ++i) step(i);
  });
}

/// The numbers of a bounded list of things, sorted by bin on all threads. A bin keeps its things in
/// order.
struct Bins {
  Buffer<std::uint32_t> order;
  Partition places;  ///< Of each bin in `order`.

  /// Thing i, for i below `count`, is in bin bin_of(i), which is below `bins`.
  template <class BinOf>
  Bins(std::size_t count, std::size_t bins, BinOf bin_of) : order(count) {
    before_.resize(std::clamp<Count>(count / task_length, 1, 2 * Count(thread_count())));
    parallel_for(before_.size(), [&](std::size_t piece, int) {
      std::vector<std::uint32_t> sizes(bins);
      const Range mine = Range{0, count}.share(piece, before_.size());
      for (Count i = mine.begin; i < mine.end; ++i) ++sizes[bin_of(i)];
      before_[piece] = std::move(sizes);
    });
    std::vector<Count> totals(bins);
    for (std::vector<std::uint32_t>& sizes : before_) {
      for (std::size_t bin = 0; bin < bins; ++bin)
        totals[bin] += std::exchange(sizes[bin], totals[bin]);
    }
    places = Partition::of_sizes(totals);
    for_each_slot(bin_of, [&](Count i, std::uint32_t slot) { order[slot] = i; });
  }

  /// Puts values that are in the bins' order back in that of the things.
  template <class T, class BinOf>
  [[nodiscard]] Buffer<T> unsorted(const Buffer<T>& sorted, BinOf bin_of) const {
    Buffer<T> values(sorted.size());
    for_each_slot(bin_of, [&](Count i, std::uint32_t slot) { values[i] = sorted[slot]; });
    return values;
  }

  [[nodiscard]] Range range(std::size_t bin) const { return places.range(narrow<int>(bin)); }
  [[nodiscard]] std::span<const std::uint32_t> operator[](std::size_t bin) const {
    return {order.data() + range(bin).begin, range(bin).size()};
  }

 private:
  template <class BinOf, class Visit>
  void for_each_slot(BinOf bin_of, Visit visit) const {
    parallel_for(before_.size(), [&](std::size_t piece, int) {
      std::vector<std::uint32_t> slots = before_[piece];
      for (std::size_t bin = 0; bin < slots.size(); ++bin) slots[bin] += range(bin).begin;
      const Range mine = Range{0, order.size()}.share(piece, before_.size());
      for (Count i = mine.begin; i < mine.end; ++i) visit(i, slots[bin_of(i)]++);
    });
  }

  /// For each piece of the things, and each bin, how many the earlier pieces have.
  std::vector<std::vector<std::uint32_t>> before_;
};

/// Calls visit(index, n) on all threads, with runs of n things whose numbers are index(0), index(1)
/// and so on. All things with one key are in one run, in order, so it may update an array by key.
template <class KeyOf, class Visit>
void parallel_by_key(std::size_t count, KeyOf key_of, Visit visit) {
  if (thread_count() == 1 || count < 2 * task_length) return visit(std::identity(), count);
  const std::size_t mask = std::bit_ceil(4 * Count(thread_count())) - 1;
  // Sixteen neighbouring keys stay together, since their entries share a cache line.
  const Bins bins(count, mask + 1, [&](std::size_t i) { return (key_of(i) >> 4U) & mask; });
  parallel_for(mask + 1, [&](std::size_t bin, int) {
    visit([run = bins[bin].data()](std::size_t j) { return run[j]; }, bins[bin].size());
  });
}

/// Makes `sums` the count + 1 running sums of size(0), size(1) and so on, from zero, on all
/// threads.
template <class Size>
void running_sums(Count count, Size size, std::vector<Count>& sums) {
  sums.resize(count + 1);
  sums[0] = 0;
  if (count <= task_length) {
    for (Count i = 0; i < count; ++i) sums[i + 1] = sums[i] + size(i);
    return;
  }
  std::vector<Count> starts(divide_up(count, task_length) + 1);
  parallel_chunks(count, task_length, [&](Range chunk, int) {
    Count sum = 0;
    for (Count i = chunk.begin; i < chunk.end; ++i) sums[i + 1] = sum += size(i);
    starts[chunk.begin / task_length + 1] = sum;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  parallel_steps(count, [&](Count i) { sums[i + 1] += starts[i / task_length]; });
}

/// The sum of term(chunk) over chunks of `length` numbers in [0, count), on all threads. The order
/// of adding varies, so T is a whole number or an ExactSum.
template <class Term>
auto parallel_sum(Count count, Count length, Term term) {
  using T = decltype(term(Range()));
  if (count <= length) return count == 0 ? T{} : term(Range{0, count});
  PerThread<T> sums;
  parallel_chunks(count, length, [&](Range chunk, int thread) { sums[thread] += term(chunk); });
  T total{};
  for (int thread = 0; thread < thread_count(); ++thread) total += sums[thread];
  return total;
}

}  // namespace rankfold
