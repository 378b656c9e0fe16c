#pragma once

#include <memory>

#include "inference/lists/search/scoring.hpp"

namespace rankfold {

/// Some items with their rows, laid out for searching. Threads may share it.
class ItemBlock {
 public:
  virtual ~ItemBlock() = default;

  /// Puts each item that belongs in a list of `search` there, using all threads.
  virtual void offer(const Search& search) const = 0;
};

// Each takes ascending items, and fetches their rows. Collective.

/// Scores every item, in tiles. It suits any scoring.
std::unique_ptr<ItemBlock> dense_block(const Scoring& scoring, std::vector<RowNumber> items);

/// Scores only the items that a bound on one product cannot rule out. It is fastest for queries
/// like those of the `first` search.
std::unique_ptr<ItemBlock> sieved_block(const Search& first, std::vector<RowNumber> items);

/// Whether the scoring says enough for that.
bool can_be_sieved(const Scoring& scoring);

}  // namespace rankfold
