#pragma once

#include "data/rating_matrix.hpp"
#include "inference/lists/top_items.hpp"

namespace rankfold {

/// The measures of one list at one cut-off, or their means.
struct ListMeasures {
  double recall = 0;
  double precision = 0;
  double ndcg = 0;
  double map = 0;
  double hit_rate = 0;
  double mrr = 0;
};

inline constexpr std::array<std::pair<std::string_view, double ListMeasures::*>, 6> list_measures{
    {{"recall", &ListMeasures::recall},
     {"precision", &ListMeasures::precision},
     {"ndcg", &ListMeasures::ndcg},
     {"map", &ListMeasures::map},
     {"hit_rate", &ListMeasures::hit_rate},
     {"mrr", &ListMeasures::mrr}}};

/// Compares the first `cutoff` places of a list with some ascending relevant items, at least one.
ListMeasures measure_list(std::span<const Scored> list, std::span<const RowNumber> relevant,
                          Count cutoff);

/// Means over users.
struct ListQuality : ListMeasures {
  Count users = 0;
  Count listed_items = 0;  ///< Those that are in any list.
};

/// Sums up the lists of many users, at several cut-offs.
class ListTally {
 public:
  ListTally(const Communicator& comm, std::vector<Count> cutoffs);

  /// Adds a list of `top` places for each entry of `relevant`. Returns each list's measures at each
  /// cut-off. Collective.
  std::vector<ListMeasures> add(std::span<const Scored> lists, std::size_t top,
                                std::span<const std::span<const RowNumber>> relevant);

  /// One for each cut-off. Collective.
  [[nodiscard]] std::vector<ListQuality> finish() const;

 private:
  void note_places(std::span<const Scored> lists, std::size_t top);

  Communicator comm_;
  std::vector<Count> cutoffs_;
  std::vector<ExactSum> sums_;
  Count users_ = 0;
  std::vector<RowNumber> best_places_;  ///< In any list, of the items that are dealt to this rank.
};

/// Compares the top `cutoff` for each user with ratings in `relevant` to those ratings, leaving out
/// what the user has in `seen`, and averages over these users. Collective.
ListQuality measure_list_quality(const Communicator& comm, TopItems& best, Count cutoff,
                                 const RatingMatrix& relevant, const RatingMatrix& seen);

}  // namespace rankfold
