#pragma once

#include <functional>
#include <memory>

#include "data/dictionary.hpp"
#include "data/matrix_assembler.hpp"
#include "data/provenance.hpp"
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

/// A set of ratings with its ids, spread over the ranks by user. A RatingsBuilder makes one from
/// lines, and it changes only by merge() and derive().
struct Ratings {
  PerSide<Dictionary> ids;
  RatingMatrix by_user;
  RatingSummary summary;
  Provenance provenance{};
  PerSide<std::shared_ptr<const Features>> features{};  ///< Null for none.

  /// Sets the counts, statistics and fingerprint in `summary`, and stores the matrix in its
  /// smallest form. Collective.
  void summarise(const Communicator& comm);

  /// Of counts, an item's number of ratings is that of its pairs above zero: returns and dislikes
  /// do not make it popular. Collective.
  void count_likes(const Communicator& comm);

  /// What a model of counts is built from. A sum of zero only marks its pair as seen. Collective.
  [[nodiscard]] RatingSummary summary_without_zeros(const Communicator& comm) const;

  /// Sets `summary.unrated` from the ids' counts. Collective.
  void count_unrated(const Communicator& comm);

  /// The `chosen` ratings, or else all, with their ids and times: some batches at a time, which
  /// all threads have made. Collective.
  void for_each_round(const Communicator& comm, const RatingMask* chosen,
                      const RoundVisitor& visit) const;
};

/// The ratings that an assembler has made `by_user` for `ids`, whose counts are those of the lines.
/// Collective.
Ratings assembled(const Communicator& comm, PerSide<Dictionary> ids, RatingMatrix by_user,
                  Repeats repeats);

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

  /// The same with their times, which are empty if the ratings have none.
  void in_timed_rounds(
      const Communicator& comm, Count length,
      const std::function<void(std::span<const Entry>, std::span<const double>)>& round) const;

  /// Has the owners under `users` place the ratings whose user has a number. Collective.
  void deliver(const Communicator& comm, const Partition& users, Assembler& assembler) const;

  /// Those ratings as a matrix over `users`. Collective.
  [[nodiscard]] RatingMatrix to_matrix(const Communicator& comm, const Partition& users) const;
};

/// Numbers `ratings` as `ids` does, with no_row for what that lacks. Collective.
RenumberedRatings match(const Communicator& comm, const Ratings& ratings,
                        const PerSide<Dictionary>& ids);

}  // namespace rankfold
