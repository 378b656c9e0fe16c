#pragma once

#include "inference/lists/search/scoring.hpp"

namespace rankfold {

/// Ascending items, and their rows.
struct ItemRows {
  std::vector<RowNumber> items;
  PartRows rows;

  /// Collective.
  ItemRows(const Scoring& scoring, std::vector<RowNumber> ascending);

  /// An item's place among them, or no_row.
  [[nodiscard]] RowNumber place_of(RowNumber item) const {
    if (items.empty() || item < items.front() || item > items.back()) return no_row;
    if (!places_.empty()) return places_[item - items.front()] - 1;
    const auto found = std::ranges::lower_bound(items, item);
    return *found == item ? static_cast<RowNumber>(found - items.begin()) : no_row;
  }

 private:
  Buffer<RowNumber> places_;  ///< One more than each, by row from the first on; if they are dense.
};

/// One thread's means to score chosen items. A score does not depend on which others are chosen.
class ItemScorer {
 public:
  ItemScorer(const Search& search, const ItemRows& items);

  /// Offers the items at `places` to a query's list, barred or not, and without boosts.
  void offer(std::size_t query, std::span<const RowNumber> places) { offer(query, places, false); }

  /// The same with any boosts.
  void offer_boosted(std::size_t query, std::span<const RowNumber> places);

  /// The scores of the items at `places` with any boosts, in their order, until the next call.
  std::span<const Scored> scores_of(std::size_t query, std::span<const RowNumber> places);

  /// Once all items have been offered to a query without their boosts, makes its list what it would
  /// be with them. It scores only the items whose boost could get them in.
  void add_boosts(std::size_t query);

  /// What the parts before the last score for an item without extras, if its product with the query
  /// is product(part) in each.
  float score_with(std::size_t query, const std::function<float(std::size_t part)>& product);

 private:
  struct Hopeful {
    float boost;
    RowNumber place;
  };

  [[nodiscard]] float weighed(float boost, RowNumber place) const {
    return search_.scoring.weighs_boosts ? boost * *items_.rows.back().extras(place) : boost;
  }

  /// Calls visit(scored) for each of those items whose key is at least `least`, as that is then.
  template <class Visit>
  void score(std::size_t query, std::span<const RowNumber> places, bool has_boosts,
             const float& least, Visit visit);
  void offer(std::size_t query, std::span<const RowNumber> places, bool has_boosts);
  void add_scores(std::size_t query, std::size_t part, std::size_t count);

  const Search& search_;
  const ItemRows& items_;
  std::vector<RowNumber> index_;
  /// A call for one user would take longer to clear a new table than to fill it.
  static thread_local SparseSums<float> thread_boosts;
  std::vector<Hopeful> hopefuls_;
  std::vector<RowNumber> chosen_;
  std::vector<Scored> scored_;
  Buffer<float> extras_;
  Buffer<float> products_{kernels::right_tile};
  Buffer<float> keys_{kernels::right_tile};
  Buffer<float> scores_{2 * kernels::right_tile};
};

}  // namespace rankfold
