#pragma once

#include "inference/known_ratings.hpp"
#include "inference/lists/search/scoring.hpp"
#include "inference/measures/intervals.hpp"
#include "inference/measures/segments.hpp"

namespace rankfold {

/// The measures of one list at one cut-off.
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

/// The name of a measure at one of the cut-offs.
std::string measure_key(std::string_view measure, std::span<const Count> cutoffs,
                        std::size_t index);

/// Sums up the lists that a model and its baselines, together the listers, give to the same users.
/// Every member is collective.
class ListTally {
 public:
  ListTally(const Communicator& comm, const KnownRatings& known, std::span<const Count> cutoffs,
            std::span<const std::string_view> baselines, std::size_t segments);

  /// Takes each lister's equally long lists for some users, the model's first, with each user's
  /// `relevant` items and segment. Returns the model's measures, by user and then by cut-off.
  std::vector<ListMeasures> add(std::span<const std::vector<Scored>> lists,
                                const RatingMatrix& relevant, std::span<const RowNumber> segments);

  /// The figures of each segment, and then those of all users. A segment without users has none.
  /// Intervals come only with baselines.
  [[nodiscard]] std::vector<Report::Fields> finish() const;

 private:
  /// A segment's sums are these, and then a block for each cut-off and lister. That has the
  /// popularity of the lists, and then for each measure its sum and some PowerSums: the model's
  /// own, or those of its lead over a baseline.
  enum Sum : std::size_t { users, wanted_popularity, first_block };
  static constexpr std::size_t measure_width = 1 + PowerSums::width;
  static constexpr std::size_t block_width = 1 + list_measures.size() * measure_width;

  [[nodiscard]] std::size_t listers() const { return 1 + baselines_.size(); }
  [[nodiscard]] std::size_t block_at(std::size_t cutoff, std::size_t lister) const {
    return first_block + (cutoff * listers() + lister) * block_width;
  }
  [[nodiscard]] std::size_t measure_at(std::size_t cutoff, std::size_t lister,
                                       std::size_t measure) const {
    return block_at(cutoff, lister) + 1 + measure * measure_width;
  }

  /// Notes where a lister has put its items, and returns the number of ratings of each.
  Buffer<Count> note_places(std::size_t lister, std::span<const Scored> lists, std::size_t top);

  [[nodiscard]] Report::Fields means(std::span<const double> sums, std::size_t lister,
                                     bool is_of_all) const;
  [[nodiscard]] Report lead(std::span<const double> sums, std::size_t cutoff,
                            std::size_t measure) const;

  Communicator comm_;
  const KnownRatings& known_;
  const Dictionary& items_;
  std::span<const Count> cutoffs_;
  std::span<const std::string_view> baselines_;
  SegmentSums sums_;
  /// For each lister, each own item's best place in any list.
  std::vector<Buffer<RowNumber>> best_places_;
};

}  // namespace rankfold
