#pragma once

#include <memory>
#include <span>

#include "data/matrix_assembler.hpp"
#include "data/rating_batch.hpp"
#include "data/ratings.hpp"

namespace rankfold {

/// Turns lines that any rank may hold into Ratings, on all threads. Every member is collective.
///
/// Each batch is routed as it comes, so no rank holds more than its share of the ids or ratings.
/// Input order, which decides among repeated pairs, is by source, then rank, then call.
class RatingsBuilder {
 public:
  explicit RatingsBuilder(const Communicator& comm);
  ~RatingsBuilder();

  /// Adds some bounded batches per rank, perhaps none, to the current source.
  void add(std::span<const RatingBatch> batches);
  void add(const RatingBatch& batch) { add({&batch, 1}); }

  /// Makes what is added from now on come later in input order than everything so far.
  void next_source();

  Ratings finish(Repeats repeats) &&;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rankfold
