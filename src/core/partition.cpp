#include "core/partition.hpp"

#include <numeric>

namespace rankfold {

Partition Partition::of_sizes(std::span<const Count> sizes) {
  std::vector<Count> bounds(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), bounds.begin() + 1);
  return Partition(std::move(bounds));
}

Partition Partition::by_work(std::span<const Count> work, int ranks) {
  const std::vector<Count> before = of_sizes(work).bounds_;
  const auto fill_up_to = [&](Count limit) {
    std::vector<Count> bounds{0};
    for (int rank = 0; rank < ranks; ++rank) {
      const auto past = std::ranges::upper_bound(before, before[bounds.back()] + limit);
      bounds.push_back(past - before.begin() - 1);
    }
    return bounds;
  };
  // Bisect for the least limit under which filling rank after rank leaves nothing over.
  Count low = 0;
  Count high = before.back();
  while (low < high) {
    const Count limit = std::midpoint(low, high);
    if (fill_up_to(limit).back() == work.size()) {
      high = limit;
    } else {
      low = limit + 1;
    }
  }
  return Partition(fill_up_to(high));
}

}  // namespace rankfold
