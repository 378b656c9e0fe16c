#pragma once

#include "inference/lists/scoring.hpp"

namespace rankfold {

/// Ascending items, and their rows.
struct ItemRows {
  std::vector<RowNumber> items;
  PartRows rows;

  /// Collective.
  ItemRows(const Scoring& scoring, std::vector<RowNumber> ascending);
};

/// One thread's means to score chosen items. A score does not depend on which others are chosen.
class ItemScorer {
 public:
  ItemScorer(const Search& search, const ItemRows& items);

  /// Offers the items at `places` to a query's list, barred or not.
  void offer(std::size_t query, std::span<const RowNumber> places);

  /// What the parts before the last score for an item without extras, if its product with the query
  /// is product(part) in each.
  float score_with(std::size_t query, const std::function<float(std::size_t part)>& product);

 private:
  void add_scores(std::size_t query, std::size_t part, std::size_t count);

  const Search& search_;
  const ItemRows& items_;
  std::vector<RowNumber> index_;
  Buffer<float> extras_;
  Buffer<float> products_{kernels::right_tile};
  Buffer<float> keys_{kernels::right_tile};
  Buffer<float> scores_{2 * kernels::right_tile};
};

}  // namespace rankfold
