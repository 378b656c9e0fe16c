#pragma once

#include "inference/trained_model.hpp"

namespace rankfold {

/// Refuses ratings from `lowest` to `highest` that are plainly on another scale than the model's.
void check_scale(const TrainedModel& model, double lowest, double highest, const std::string& name);

/// Fails if the loss of Method::fit_rows() reports a row that could not be solved.
void check_fit(const Method& method, Side side, RowLoss loss);

/// What becomes of a repeated pair in this model's ratings.
inline Repeats repeats_for(const TrainedModel& model) {
  return model.takes_counts() ? Repeats::add_up : Repeats::last_stands;
}

/// The ratings that a model has `kept` of some users, and then those `given` for the same rows.
RatingMatrix joined_ratings(const TrainedModel& model, const RatingMatrix& kept,
                            std::span<const Entry> given, std::span<const double> times = {});

/// Some users with their ratings, and the distinct items that these name.
struct RatingSlice {
  Range users;
  std::vector<RowNumber> items;  ///< Ascending.
  RatingMatrix ratings;          ///< Rows from zero on, and positions in `items`.
};

/// Calls `visit` for slices of `ratings` whose items' rows fit the budget, and with empty ones so
/// that it may be collective. Collective.
void in_slices(const Runtime& runtime, const RatingMatrix& ratings, Count row_bytes,
               const std::function<void(RatingSlice)>& visit);

/// One part's rows for users with these ratings of the model's items, which stay fixed. It reads
/// only the rows that the ratings name. `rows` are the users' in the model, or no_row. New ones may
/// have `features`, as NewRows takes them.
///
/// A user's row depends on nothing but that user, and is the one that fold-in gives. Collective.
FactorTable fit_users(const Runtime& runtime, const TrainedModel& model, std::size_t index,
                      const RatingMatrix& ratings, std::span<const RowNumber> rows,
                      const RatingMatrix* features = nullptr);

}  // namespace rankfold
