#pragma once

#include "inference/lists/explain.hpp"
#include "inference/lists/list_score.hpp"

namespace rankfold {

/// The search for users of whom the model knows nothing. Collective.
TopItems stranger_search(const Runtime& runtime, const TrainedModel& model,
                         const ListOptions& options, Shelf& shelf);

/// Finds users' lists from their rows and their ratings, for recommend and for evaluate.
class Lister {
 public:
  /// Collective.
  Lister(const Runtime& runtime, const TrainedModel& model, const ListOptions& options,
         RankBy order, Shelf& shelf)
      : score_(runtime, model, options, order),
        best_(shelf.search(score_.name(), score_.scoring())) {}

  [[nodiscard]] const ListScore& score() const { return score_; }
  [[nodiscard]] std::size_t top() const { return best_.top(); }
  [[nodiscard]] Count batch_length() const { return best_.batch_length(); }

  /// The rows that the model has of some users, one table for each of scored_parts(). Collective.
  [[nodiscard]] PartRows stored(std::span<const RowNumber> users) const {
    return rows_of_queries(best_.scoring(), users);
  }

  struct Users {
    const PartRows& rows;
    const RatingMatrix& ratings;  ///< Of each, if the score reads them. Their times give the order.
    std::span<const Barred> barred;
    std::span<const std::span<const RowNumber>> own_items{};  ///< As TopItems takes them.
  };

  /// top() places for each user. Any `terms` get those of each place. Collective.
  std::vector<Scored> find(const Users& users, std::vector<PlaceTerms>* terms = nullptr);

 private:
  void take_apart(const ListScore::Batch& batch, std::span<const Scored> lists,
                  std::span<PlaceTerms> terms) const;

  ListScore score_;
  TopItems best_;
};

}  // namespace rankfold
