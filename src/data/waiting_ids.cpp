#include "data/waiting_ids.hpp"

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "kernels/sort.hpp"

namespace rankfold {

Count WaitingIds::shelf_for(std::string_view id) const {
  return Count{bucket_of(id)} * ranks_ * shelf_count / bucket_count;
}

Buffer<RowNumber> WaitingIds::check_in(const IdList& ids, std::span<const Count> counts) {
  const Router router(comm_, ids.size(), [&](std::size_t i) {
    return static_cast<int>(shelf_for(ids[i]) / shelf_count);
  });
  const IdList arrived = router.send_ids(ids);
  const auto arrived_counts = router.send([&](std::size_t i) { return counts[i]; });
  return router.reply([&](std::size_t j) {
    const RowNumber place = table_.intern(arrived[j]);
    if (place == counts_.size()) {
      const Count shelf = shelf_for(arrived[j]) % shelf_count;
      tickets_.push_back((shelf_sizes_[shelf]++ * ranks_ + comm_.rank()) * shelf_count + shelf);
      counts_.push_back(0);
    }
    counts_[place] += arrived_counts[j];
    return tickets_[place];
  });
}

Dictionary WaitingIds::finish(Side side) {
  const IdList ids = std::exchange(table_, {}).take();
  const Count slots = std::ranges::max(shelf_sizes_) * shelf_count;
  if (comm_.max(slots) * ranks_ >= no_row) {
    refuse("the input has too many {}; the limit is about 4 billion", name_of(side));
  }
  Buffer<std::uint64_t> order(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) order[i] = kernels::pack(bucket_of(ids[i]), i);
  kernels::sort(order);
  for (auto* begin = order.begin(); begin != order.end();) {
    auto* end = std::find_if(begin, order.end(), [&](std::uint64_t key) {
      return kernels::major_of(key) != kernels::major_of(*begin);
    });
    std::ranges::sort(std::exchange(begin, end), end, {},
                      [&](std::uint64_t key) { return ids[kernels::minor_of(key)]; });
  }

  const Count first = comm_.partition_of(ids.size()).range(comm_.rank()).begin;
  rows_.resize(slots);
  IdList sorted;
  std::vector<Count> counts(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const RowNumber place = kernels::minor_of(order[i]);
    rows_[slot_of(tickets_[place])] = first + i;
    sorted.push_back(ids[place]);
    counts[i] = counts_[place];
  }
  counts_ = std::vector<Count>();
  tickets_ = std::vector<RowNumber>();
  return {comm_, sorted, counts};
}

}  // namespace rankfold
