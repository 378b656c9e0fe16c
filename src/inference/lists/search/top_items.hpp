#pragma once

#include "inference/lists/search/item_block.hpp"
#include "store/cache.hpp"

namespace rankfold {

/// The rows of any queries, in their order. Collective.
PartRows rows_of_queries(const Scoring& scoring, std::span<const RowNumber> queries);

/// The items that may be listed.
struct ItemPool {
  std::vector<RowNumber> own;  ///< Ascending, and among this rank's own.
  Partition places;            ///< Of each rank's among all.
  std::string description;     ///< How they were chosen, for the summary.

  /// Collective.
  ItemPool(const Communicator& comm, std::vector<RowNumber> items)
      : own(std::move(items)), places(comm.partition_of(own.size())) {}
};

/// Finds the exact best items for queries, in memory that does not grow with queries × items. The
/// items pass by in blocks, or stay in memory as one where that pays and fits. The lists do not
/// depend on how queries are grouped. Every member that finds is collective.
class TopItems {
 public:
  /// Without a pool, every query has to bring its own items.
  TopItems(const Communicator& comm, Scoring scoring, std::shared_ptr<const ItemPool> pool,
           Count top, Count budget);

  /// `candidates` are the items among this rank's own that may be listed. Collective.
  TopItems(const Communicator& comm, Scoring scoring, std::vector<RowNumber> candidates, Count top,
           Count budget);

  /// Shares the items' block with other searches that have this key, for the same scoring and pool.
  void share_in(Cache& cache, std::string key) {
    cache_ = &cache;
    key_ = std::move(key);
  }

  /// They have to outlive this.
  void keep_to(const GroupCaps& caps) { caps_ = &caps; }

  [[nodiscard]] const Scoring& scoring() const { return scoring_; }

  /// The length of each list: `top`, or the size of the pool if that is less, and at least one.
  [[nodiscard]] std::size_t top() const { return top_; }

  /// The most queries to pass at a time.
  [[nodiscard]] Count batch_length() const;

  /// top() places for each query, best first. Without a pool, a query's items are the ascending
  /// ones that `own_items` has for it.
  std::vector<Scored> find(const PartRows& queries, std::span<const Barred> barred,
                           std::span<const std::span<const RowNumber>> own_items = {},
                           const Boosts& boosts = {});

 private:
  [[nodiscard]] std::unique_ptr<ItemBlock> load(const Search& search, Range places) const;
  void offer_pool(const Search& search);
  void offer_own(const Search& search, std::span<const std::span<const RowNumber>> own_items) const;

  Communicator comm_;
  Scoring scoring_;
  std::shared_ptr<const ItemPool> pool_;
  std::size_t top_;
  Count budget_;
  const GroupCaps* caps_ = nullptr;
  Cache* cache_ = nullptr;
  std::string key_;
  std::shared_ptr<const ItemBlock> all_items_;
};

}  // namespace rankfold
