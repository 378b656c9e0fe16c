#pragma once

#include <memory>

#include "data/rating_batch.hpp"
#include "data/ratings.hpp"

namespace rankfold {

/// Turns ratings that any rank may hold into Ratings. Every member is collective.
///
/// Each batch is routed as it comes, so no rank holds more than its share of the ids or ratings.
/// Input order, which decides among repeated pairs, is by source, then rank, then call.
class RatingsBuilder {
 public:
  /// The memory that a rating takes at the peak. It waits as an Entry, and only a sixteenth of the
  /// ratings at a time are in their rows as well.
  static constexpr double peak_bytes_per_rating = sizeof(Entry) + 0.5;

  /// What a time adds to that.
  static constexpr double peak_bytes_per_time = sizeof(double) + 0.5;

  /// It keeps times if it is told to, or if it begins with Ratings that have them. A rating that
  /// comes without one then gets NaN.
  explicit RatingsBuilder(const Communicator& comm, bool keeps_times = false);
  ~RatingsBuilder();

  /// Adds one bounded batch per rank, which may be empty, to the current source.
  void add(const RatingBatch& batch);

  /// Adds all ids and ratings of `ratings` as a source of their own.
  void add(const Ratings& ratings);

  /// Makes what is added from now on come later in input order than everything so far.
  void next_source();

  /// `contested` is that of MatrixAssembler::finish(), for this rank's users.
  Ratings finish(Repeats repeats, std::vector<std::uint64_t>* contested = nullptr) &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rankfold
