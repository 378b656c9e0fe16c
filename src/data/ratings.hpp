#pragma once

#include <functional>
#include <memory>
#include <span>

#include "data/dictionary.hpp"
#include "data/rating_batch.hpp"
#include "data/rating_matrix.hpp"
#include "data/rating_summary.hpp"

namespace rankfold {

/// What is known about the rows of one side besides their ratings.
struct Features {
  Dictionary names;                   ///< With the number of ids that have each.
  std::vector<std::uint32_t> groups;  ///< Of this rank's features.
  RatingMatrix by_row;                ///< A trained model needs neither this nor the groups.
};

/// A set of ratings with its ids, spread over the ranks by user.
struct Ratings {
  PerSide<Dictionary> ids;
  RatingMatrix by_user;
  RatingSummary summary;
  PerSide<std::shared_ptr<const Features>> features{};  ///< Null for none.

  /// Sets the counts, statistics and fingerprint in `summary`, and lets go of times that are all
  /// unknown. Collective.
  void summarise(const Communicator& comm);

  /// Sets `summary.unrated` from the ids' counts. Collective.
  void count_unrated(const Communicator& comm);

  /// The ratings at the positions for which `keep` holds, with their ids and times. Collective.
  void for_each_batch(const Communicator& comm, const std::function<bool(Count)>& keep,
                      const BatchVisitor& visit) const;
};

/// table[row] for each of a bounded list of rows, where each rank holds the part of `table` that it
/// owns under `partition`. Collective.
Buffer<RowNumber> look_up(const Communicator& comm, const Partition& partition,
                          std::span<const RowNumber> table, std::span<const RowNumber> rows);

/// Ratings, and new numbers for their users and items.
struct RenumberedRatings {
  const Ratings& ratings;
  PerSide<Buffer<RowNumber>> numbers;  ///< For each row that this rank owns in `ratings`.

  /// Calls round(entries) with at most `length` of this rank's ratings at a time, under their new
  /// numbers. `round` may be collective. Collective.
  void in_rounds(const Communicator& comm, Count length,
                 const std::function<void(std::span<const Entry>)>& round) const;

  /// The same with their times, which are empty if the ratings keep none.
  void in_timed_rounds(
      const Communicator& comm, Count length,
      const std::function<void(std::span<const Entry>, std::span<const double>)>& round) const;

  /// The ratings and any times as a matrix over `users`, without those whose user has no number.
  /// Collective.
  [[nodiscard]] RatingMatrix to_matrix(const Communicator& comm, const Partition& users) const;
};

/// Numbers `ratings` as `ids` does, with no_row for what that lacks. Collective.
RenumberedRatings match(const Communicator& comm, const Ratings& ratings,
                        const PerSide<Dictionary>& ids);

}  // namespace rankfold
