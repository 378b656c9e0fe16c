#include "comm/router.hpp"

#include <numeric>

namespace rankfold {

void Router::plan(std::span<const Count> sizes) {
  outgoing_ = Partition::of_sizes(sizes);
  incoming_ = comm_.incoming(outgoing_);
  std::vector<std::uint32_t> next(sizes.size());
  for (int rank = 0; rank < comm_.size(); ++rank) {
    next[rank] = narrow<std::uint32_t>(outgoing_.range(rank).begin);
  }
  for (std::uint32_t& rank_then_slot : slots_) rank_then_slot = next[rank_then_slot]++;
}

IdList Router::send_ids(const IdList& ids) const {
  RANKFOLD_ASSERT(ids.size() == outgoing_.total());
  if (comm_.size() == 1) return ids;
  const auto lengths = send([&](std::size_t i) { return narrow<std::uint32_t>(ids[i].size()); });

  std::vector<std::uint32_t> in_slot(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) in_slot[slots_[i]] = narrow<std::uint32_t>(i);
  IdList sorted;
  for (const std::uint32_t i : in_slot) sorted.push_back(ids[i]);

  IdList arrived;
  for (const std::uint32_t length : lengths) {
    arrived.offsets.push_back(arrived.offsets.back() + length);
  }
  arrived.bytes.resize(arrived.offsets.back());

  const auto in_bytes = [](const IdList& list, const Partition& parts) {
    std::vector<Count> bounds{0};
    for (int rank = 0; rank < parts.ranks(); ++rank) {
      bounds.push_back(list.offsets[parts.range(rank).end]);
    }
    return Partition(bounds);
  };
  comm_
      .start_exchange(sorted.bytes.data(), in_bytes(sorted, outgoing_), arrived.bytes.data(),
                      in_bytes(arrived, incoming_), 1)
      .wait();
  return arrived;
}

}  // namespace rankfold
