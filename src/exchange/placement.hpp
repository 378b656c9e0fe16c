#pragma once

#include "exchange/batches.hpp"
#include "exchange/routes.hpp"

namespace rankfold {

/// The ratings of one side's rows, at the ranks where a plan wants them, with everything about the
/// exchange that is the same in every half-sweep.
class Placement {
 public:
  /// `counts` has the number of `ratings` in each of this rank's `rows`. Under a plain plan,
  /// ratings that are by row already are used where they lie, and must outlive this. Collective.
  Placement(const Communicator& comm, ExchangePlan chosen, const RatingView& ratings,
            const Partition& rows, const Partition& fixed_rows, std::vector<Count> own_counts);

  /// Its rows are this rank's own, empty where they travel, and then its segments. A
  /// column is a place among the group's fixed rows, or among those that the row's batch fetches.
  [[nodiscard]] RatingView held() const { return borrowed_ ? *borrowed_ : RatingView{&matrix_}; }

  /// Where this rank's segment of the travelling row with this number lies in held().
  [[nodiscard]] Range segment(RowNumber number) const {
    const Count shared = routes.shared_rows.size();
    return matrix_.positions(own.size() +
                             (number < shared ? number : shared + number - in_lanes_.begin));
  }

  /// The ratings of an own row, wherever they are.
  [[nodiscard]] Count count(std::size_t i) const {
    return counts.empty() ? held().matrix->positions(i).size() : counts[i];
  }

  /// What this rank does in a half-sweep, in ratings.
  [[nodiscard]] Count work() const { return held().matrix->size() + row_overhead * own.size(); }

  /// Frees the ratings that it has placed, and keeps their counts.
  void release();

  ExchangePlan plan;
  Range own;
  std::vector<Count> counts;  ///< Empty if they are the sizes of the rows in held().
  Routes routes;
  std::vector<Batch> batches;  ///< Equally many on every rank.

 private:
  void place(const Communicator& comm, const RatingView& ratings, const Partition& rows,
             const Partition& fixed_rows);

  Range in_lanes_;  ///< The numbers of the rows in this rank's lanes.
  std::optional<RatingView> borrowed_;
  RatingMatrix matrix_;
};

}  // namespace rankfold
