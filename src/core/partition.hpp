#pragma once

#include <span>
#include <vector>

#include "core/assert.hpp"
#include "core/types.hpp"

namespace rankfold {

/// Cuts the numbers [0, total) into one contiguous range per rank.
///
/// With the bounds {0, 5, 5, 13}, rank 0 owns 0 to 4, rank 1 nothing, and rank 2 owns 5 to 12.
class Partition {
 public:
  Partition() = default;
  explicit Partition(std::vector<Count> bounds) : bounds_(std::move(bounds)) {
    RANKFOLD_ASSERT(!bounds_.empty() && std::ranges::is_sorted(bounds_));
  }

  /// Rank r owns the next sizes[r] numbers.
  static Partition of_sizes(std::span<const Count> sizes);

  /// The cut of [0, work.size()) that gives the busiest rank the least work.
  static Partition by_work(std::span<const Count> work, int ranks);

  [[nodiscard]] int ranks() const { return narrow<int>(bounds_.size()) - 1; }
  [[nodiscard]] Count total() const { return bounds_.back(); }
  [[nodiscard]] Range range(int rank) const {
    RANKFOLD_ASSERT(0 <= rank && rank < ranks());
    return {bounds_[rank], bounds_[rank + 1]};
  }

  [[nodiscard]] int owner(Count number) const {
    // A branch-free search: the numbers are hashed, so a branch here would be a coin toss.
    std::size_t first = 0;
    for (std::size_t length = bounds_.size() - 1; length > 1; length -= length / 2) {
      first += bounds_[first + length / 2] <= number ? length / 2 : 0;
    }
    return static_cast<int>(first);
  }

 private:
  std::vector<Count> bounds_{0};
};

}  // namespace rankfold
