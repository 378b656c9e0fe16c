#pragma once

#include "exchange/batches.hpp"
#include "exchange/plan.hpp"
#include "exchange/travellers.hpp"

namespace rankfold {

/// One of this rank's rows whose sums travel.
struct TravellingRow {
  std::size_t local;
  Range strands;  ///< In Placement::strands.
};

/// The ratings of one side's rows, at the ranks where a plan wants them, with everything about the
/// exchange that is the same in every half-sweep.
class Placement {
 public:
  /// `counts` has the number of `ratings` in each of this rank's `rows`. Under a plain plan,
  /// ratings that are by row already are used where they lie, and must outlive this. Collective.
  Placement(const Communicator& comm, const ExchangePlan& chosen, const RatingView& ratings,
            const Partition& rows, const Partition& fixed_rows, std::vector<Count> own_counts);

  /// Its rows are this rank's own, empty where they travel, and then the segments of its lane. A
  /// column is a place among the group's fixed rows, or among those that the row's batch fetches.
  [[nodiscard]] RatingView held() const { return borrowed_ ? *borrowed_ : RatingView{&matrix_}; }

  [[nodiscard]] Range segment(std::uint32_t index) const {
    return matrix_.positions(own.size() + index);
  }

  /// What this rank does in a half-sweep, in ratings.
  [[nodiscard]] Count work() const { return held().matrix->size() + row_overhead * own.size(); }

  ExchangePlan plan;
  Groups groups;
  Range own;
  std::vector<Count> counts;
  std::vector<TravellingRow> travelling;
  std::vector<Strand> strands;
  std::vector<Batch> batches;  ///< Equally many on every rank.

 private:
  void place(const Communicator& comm, const RatingView& ratings, const Partition& rows,
             const Partition& fixed_rows);

  std::optional<RatingView> borrowed_;
  RatingMatrix matrix_;
};

}  // namespace rankfold
