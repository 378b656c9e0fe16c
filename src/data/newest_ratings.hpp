#pragma once

#include "data/ratings_builder.hpp"

namespace rankfold {

/// Makes the newest rating of each repeated pair stand, in ratings that were built without times.
///
/// It takes the input a second time, now with times, and holds only the lines of the contested
/// pairs. So an input without such pairs pays nothing for its times. Every member is collective.
class NewestRatings {
 public:
  /// `contested` comes from RatingsBuilder::finish().
  NewestRatings(const Communicator& comm, Ratings& ratings, std::vector<std::uint64_t> contested)
      : comm_(comm), ratings_(ratings), contested_(std::move(contested)), builder_(comm, true) {}

  // As for the RatingsBuilder that made the ratings.
  void add(const RatingBatch& batch);
  void next_source() { builder_.next_source(); }

  /// Corrects the ratings. Returns whether all that stand among the contested have a time.
  bool finish() &&;

 private:
  Communicator comm_;
  Ratings& ratings_;
  std::vector<std::uint64_t> contested_;
  RatingsBuilder builder_;
};

}  // namespace rankfold
