#include "inference/lists/item_pool.hpp"

namespace rankfold {
namespace {

constexpr Count largest_passing_block = Count{128} << 20U;

/// Lists, strangers' lists and neighbours, and one more.
constexpr std::size_t most_pools = 4;

}  // namespace

ItemPool::ItemPool(const Communicator& comm, std::vector<RowNumber> own)
    : own_(std::move(own)), places_(comm.partition_of(own_.size())) {}

std::unique_ptr<ItemBlock> ItemPool::load(const Communicator& comm, const Search& search,
                                          Range places) const {
  const Range own = places_.range(comm.rank());
  const Range mine = own.within(places);
  std::vector<RowNumber> items =
      comm.all_gather<RowNumber>(std::span(own_).subspan(mine.begin - own.begin, mine.size()));
  return can_be_sieved(search.scoring) ? sieved_block(search, std::move(items))
                                       : dense_block(search.scoring, std::move(items));
}

void ItemPool::offer(const Communicator& comm, const Search& search, Count budget) {
  const Range all{0, size()};
  const Count item_bytes = search.scoring.row_bytes * 3 / 2;
  const Count fitting = budget / 2 / item_bytes;
  const Count passing =
      round_up(std::min(fitting, largest_passing_block / item_bytes) + 1, kernels::right_tile);
  // A first, small question does not take more memory than one block.
  constexpr Count few_queries = 256;
  const bool is_busy = passes_.exceeds(comm, comm.is_root() ? few_queries : 0, few_queries) ||
                       comm.sum(search.size()) > few_queries;
  if (all.size() <= passing || (is_busy && all.size() <= fitting)) {
    keeping_.ensure(comm, [&] { kept_ = load(comm, search, all); });
    return kept_->offer(search);
  }
  for (Count block = 0; block * passing < all.size(); ++block)
    load(comm, search, all.chunk(block, passing))->offer(search);
}

std::shared_ptr<ItemPool> RecentPools::get(const Communicator& comm, const std::string& name,
                                           const Maker& make) {
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find(pools_, name, [](const auto& named) -> auto& { return named.first; });
  if (comm.any(found == pools_.end())) {
    if (found != pools_.end()) pools_.erase(found);
    pools_.emplace_front(name, make());
    if (pools_.size() > most_pools) pools_.pop_back();
  } else {
    pools_.splice(pools_.begin(), pools_, found);
  }
  return pools_.front().second;
}

}  // namespace rankfold
