#include "comm/router.hpp"

namespace rankfold {

/// A stable counting sort, which turns each thing's rank into its slot.
void Router::plan(std::size_t count) {
  const std::size_t ranks = comm_.size();
  const Count length = std::max(Count{4096}, 32 * ranks);
  std::vector<std::vector<std::uint32_t>> next(divide_up(slots_.size(), length));
  parallel_chunks(slots_.size(), length, [&](Range chunk, int) {
    std::vector<std::uint32_t>& sizes = next[chunk.begin / length];
    sizes.resize(ranks);
    for (Count i = chunk.begin; i < chunk.end; ++i) ++sizes.at(slots_[i]);
  });
  std::vector<Count> bounds;
  std::uint32_t slot = 0;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    bounds.push_back(slot);
    for (auto& of_chunk : next) slot += std::exchange(of_chunk[rank], slot);
  }
  bounds.push_back(count);
  parallel_chunks(slots_.size(), length, [&](Range chunk, int) {
    std::uint32_t* slots = next[chunk.begin / length].data();
    for (Count i = chunk.begin; i < chunk.end; ++i) slots_[i] = slots[slots_[i]]++;
  });
  outgoing_ = Partition(std::move(bounds));
  incoming_ = comm_.incoming(outgoing_);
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
