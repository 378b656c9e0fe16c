#pragma once

#include "inference/fold_in/user_fit.hpp"
#include "inference/lists/explain.hpp"
#include "inference/lists/list_score.hpp"

namespace rankfold {

/// What the picks of some users add to their scores. Users count from zero, and threads may share
/// it.
class HistoryTerms {
 public:
  /// Calls `visit` for runs of the rows of `ratings`, as in_slices() does. Collective.
  static void in_batches(const ListScore& score, const RatingMatrix& ratings,
                         const std::function<void(Range, HistoryTerms&)>& visit);

  /// Adds the vector that stands for a user's latest picks. False if there are none.
  bool add_latest(std::size_t user, float* vector) const;

  /// As Boosts.
  void boost(std::size_t user, SparseSums<float>& sums) const;

  /// Each pick's part in the boost of an item, given all of the user's `sums`.
  [[nodiscard]] std::vector<Reason> boosts_of(std::size_t user, RowNumber item,
                                              SparseSums<float>& sums) const;

  /// Each pick's part in the product of add_latest() with a vector.
  [[nodiscard]] std::vector<Reason> products_with(std::size_t user, const float* vector) const;

  /// For each user, the length of the vector of all products. Links and repeats are scaled to it.
  Buffer<float> sizes;

 private:
  /// What a pick weighs in each term, by how late in its history it stands.
  struct Weights {
    float factors;
    float links;
    float repeats;
  };

  HistoryTerms(const ListScore& score, RatingSlice slice, std::span<const Weights> weights);

  /// Those of each of a user's ratings; all zero for one that does not count.
  static void weigh(const ListScore& score, const RatingMatrix& ratings, Range positions,
                    std::vector<std::pair<double, Count>>& order, Weights* out);

  /// Makes the weights for repeats those of a vector of one length for each user.
  void weigh_repeats();

  void add_links(std::size_t user, SparseSums<float>& sums) const;

  const ListScore& score_;
  RatingSlice slice_;
  std::span<const Weights> weights_;  ///< Of the slice's ratings,
  Buffer<float> repeats_;             ///< and their boosts for themselves, over the user's size.
  // Of the slice's items, as far as the score reads them.
  FactorTable vectors_;
  FactorTable targets_;
  FactorTable strengths_;
};

}  // namespace rankfold
