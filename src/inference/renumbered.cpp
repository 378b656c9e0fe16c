#include "inference/renumbered.hpp"

#include <atomic>

#include "core/bins.hpp"

namespace rankfold {

Renumbering renumbered(std::span<const RowNumber> rows, Count bound) {
  constexpr Count bits = 64;
  const Count words = bound / bits + 1;
  if (rows.size() < std::max(task_length / 8, words / 8)) return Renumbering(rows);
  const auto place_of = [&](Count i) {
    const Count row = std::min<Count>(rows[i], bound);
    return std::pair(row / bits, Count{1} << (row % bits));
  };
  Buffer<Count> marks(words);
  parallel_steps(rows.size(), [&](Count i) {
    const auto [word, bit] = place_of(i);
    const std::atomic_ref mark(marks[word]);
    if ((mark.load(std::memory_order_relaxed) & bit) == 0) mark |= bit;
  });
  std::vector<Count> before;
  running_sums(words, [&](Count word) { return Count(std::popcount(marks[word])); }, before);

  Renumbering result;
  result.distinct.resize(before.back());
  result.index.resize(rows.size());
  parallel_chunks(words, task_length / bits, [&](Range chunk, int) {
    RowNumber* next = result.distinct.data() + before[chunk.begin];
    for (Count word = chunk.begin; word < chunk.end; ++word) {
      for (Count left = marks[word]; left != 0; left &= left - 1)
        *next++ = word * bits + std::countr_zero(left);
    }
  });
  if (result.distinct.back() == bound) result.distinct.back() = no_row;
  parallel_steps(rows.size(), [&](Count i) {
    const auto [word, bit] = place_of(i);
    result.index[i] = before[word] + std::popcount(marks[word] & (bit - 1));
  });
  return result;
}

}  // namespace rankfold
