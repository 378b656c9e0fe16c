#pragma once

#include "inference/lists/item_pool.hpp"

namespace rankfold {

/// The rows of any queries, in their order. Collective.
PartRows rows_of_queries(const Scoring& scoring, std::span<const RowNumber> queries);

/// Finds the exact best items for queries, in memory that does not grow with queries × items. The
/// lists do not depend on how queries are grouped. Every member that finds is collective.
class TopItems {
 public:
  /// `pool` has to be new, or to have served the same scoring. With none, every query has to bring
  /// its own items.
  TopItems(const Communicator& comm, Scoring scoring, std::shared_ptr<ItemPool> pool, Count top,
           Count budget);

  /// `candidates` are the items among this rank's own that may be listed. Collective.
  TopItems(const Communicator& comm, Scoring scoring, std::vector<RowNumber> candidates, Count top,
           Count budget);

  [[nodiscard]] const Scoring& scoring() const { return scoring_; }

  /// The length of each list: `top`, or the size of the pool if that is less, and at least one.
  [[nodiscard]] std::size_t top() const { return top_; }

  /// The most queries to pass at a time.
  [[nodiscard]] Count batch_length() const;

  /// top() places for each query, best first. Without a pool, a query's items are the ascending
  /// ones that `own_items` has for it.
  std::vector<Scored> find(const PartRows& queries, std::span<const Barred> barred,
                           std::span<const std::span<const RowNumber>> own_items = {});

 private:
  void offer_own(const Search& search, std::span<const std::span<const RowNumber>> own_items) const;

  Communicator comm_;
  Scoring scoring_;
  std::shared_ptr<ItemPool> pool_;
  std::size_t top_;
  Count budget_;
};

}  // namespace rankfold
