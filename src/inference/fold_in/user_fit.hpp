#pragma once

#include "inference/trained_model.hpp"

namespace rankfold {

/// Refuses ratings from `lowest` to `highest` that are plainly on another scale than the model's.
void check_scale(const TrainedModel& model, double lowest, double highest, const std::string& name);

/// Fails if the loss of Method::fit_rows() reports a row that could not be solved.
void check_fit(const Method& method, Side side, RowLoss loss);

/// How new ratings join this model's. If it uses times, a rating without one is as new as the
/// model, and then grows old like any other.
inline MergeRule merge_rule(const TrainedModel& model) {
  return {model.takes_counts() ? Repeats::add_up : Repeats::last_stands,
          model.options.times != Times::none ? model.record.trained_on.times.present : NAN};
}

/// What a model's row of an item rests on.
enum class Footing : std::uint8_t { no_ratings, folded_in, trained };

/// That of each of a list of items, which may be no_row. Collective.
std::vector<Footing> footing_of(const Communicator& comm, const TrainedModel& model,
                                std::span<const RowNumber> items);

/// Ratings, with the footing of each one's item.
struct FootedRatings {
  const RatingMatrix& matrix;
  std::vector<Footing> footings;

  /// The best among the items of own row i.
  [[nodiscard]] Footing best(std::size_t i) const;

  /// Whether a user's row can be fitted to the rating at a position.
  [[nodiscard]] bool counts(const TrainedModel& model, Count at) const {
    return footings[at] != Footing::no_ratings && (matrix.values[at] != 0 || !model.takes_counts());
  }
};

/// The ratings that users are fitted to, given `all` that they have and the `fresh` ones among
/// those. Fresh ratings of items that were only folded in refit those items and not the user,
/// unless they are all there is to go by.
RatingMatrix users_to_fit(const TrainedModel& model, const FootedRatings& all,
                          const FootedRatings& fresh);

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
