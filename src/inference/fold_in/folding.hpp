#pragma once

#include <optional>

#include "inference/fold_in/new_rows.hpp"
#include "inference/fold_in/user_fit.hpp"
#include "ingest/selection.hpp"
#include "models/counting.hpp"

namespace rankfold {

using FreshTables = PerSide<std::optional<FreshFeatures>>;

/// What a fold-in has changed.
struct FoldInChanges {
  PerSide<Count> added;
  Count refitted = 0;     ///< Known users.
  Count first_rated = 0;  ///< Rows that were known only from features.
  Count forgotten = 0;
  Count forgotten_ratings = 0;  ///< Of a model without history.
};

/// A model's ratings merged with fresh ones, and the rows that are fitted to them.
///
/// Users are fitted first, as users_to_fit() says. The items that had no ratings in training are
/// fitted next, from their starting point and to all their ratings, so it does not matter in how
/// many steps those came. Every member is collective.
class Folding {
 public:
  /// `cut` has been applied to all but the model.
  Folding(const Runtime& runtime, const TrainedModel& model, const Ratings& fresh,
          const FreshTables& tables, const Cut& cut);

  [[nodiscard]] const FoldInChanges& changes() const { return changes_; }

  /// Of a model without history, only the numbers of rows include the earlier ratings.
  [[nodiscard]] RatingSummary& summary() { return all_.summary; }

  /// The model with the merged ids and ratings, and with each part fitted in turn.
  ModelSource fit(ModelRecord record, const std::optional<Destination>& output) &&;

 private:
  void merge_with(const Ratings& fresh, const FreshTables& tables, const Cut& cut);
  [[nodiscard]] FootedRatings footed(const RatingMatrix& by_user) const;
  [[nodiscard]] bool is_refitted(std::size_t item) const;
  void count_changes();
  void count_earlier_ratings();
  void renumber_items(Factors& table) const;
  [[nodiscard]] Part widen(std::size_t index, bool is_empty) const;
  [[nodiscard]] Part counted(std::size_t index, const Counting& method) const;
  void fit_part(Engine& engine, std::size_t index, Part& part) const;

  const Runtime& runtime_;
  const Communicator& comm_;
  const TrainedModel& model_;
  Ratings all_;
  PerSide<Buffer<RowNumber>> old_rows_;  ///< For each own row; no_row if it is new.
  PerSide<std::vector<bool>> is_new_;    ///< Whether the model has no ratings of it.
  std::vector<Footing> footings_;        ///< Of the own items.
  std::vector<bool>
      is_unanchored_;             ///< Whether an own user has ratings, but none of a trained item.
  PerSide<RatingMatrix> to_fit_;  ///< Both by user.
  PerSide<std::optional<RatingMatrix>> features_;  ///< By own row.
  FoldInChanges changes_;
  RatingsChange change_{};
  TimeSummary times_;  ///< Of the merged ratings.
};

}  // namespace rankfold
