#pragma once

#include <memory>
#include <optional>

#include "data/ratings.hpp"
#include "store/cache.hpp"
#include "store/hdf5.hpp"

namespace rankfold {

/// The users, items and ratings that a model knows. Those in a file are looked up there until it
/// pays to load them. Whatever takes a communicator is collective.
class KnownRatings {
 public:
  explicit KnownRatings(std::shared_ptr<const Ratings> ratings, bool has_matrix = true);

  /// What it loads counts towards `cache`, which has to outlive it.
  KnownRatings(const Hdf5Reader& file, Cache& cache);

  [[nodiscard]] const RatingSummary& summary() const { return ratings_->summary; }
  [[nodiscard]] const Provenance& provenance() const { return ratings_->provenance; }
  [[nodiscard]] Count size(Side side) const { return summary().rows[side]; }

  /// Whether there are ratings, and not only ids.
  [[nodiscard]] bool has_matrix() const { return has_matrix_; }

  /// The row of each of a list of ids, or no_row.
  [[nodiscard]] Buffer<RowNumber> find(const Communicator& comm, Side side,
                                       const IdList& wanted) const;

  /// The ids of a bounded, ascending list of rows.
  [[nodiscard]] IdList ids_of(const Communicator& comm, Side side,
                              std::span<const RowNumber> rows) const;

  /// The ratings of a bounded list of users, as the rows from zero on. A user may be no_row, and
  /// has no ratings then, like every user if there is no matrix.
  [[nodiscard]] RatingMatrix ratings_of(const Communicator& comm,
                                        std::span<const RowNumber> users) const;

  /// Whether each of a list of rows, which may be no_row, has no ratings.
  [[nodiscard]] std::vector<bool> are_new(const Communicator& comm, Side side,
                                          std::span<const RowNumber> rows) const;

  /// The number of ratings of each of a list of rows, which may be no_row. It loads the ids.
  [[nodiscard]] Buffer<Count> counts_of(const Communicator& comm, Side side,
                                        std::span<const RowNumber> rows) const;

  // These load what they return.
  [[nodiscard]] const Dictionary& ids(const Communicator& comm, Side side) const;
  [[nodiscard]] const Dictionary& feature_names(const Communicator& comm, Side side) const;
  [[nodiscard]] const Ratings& whole(const Communicator& comm) const;

 private:
  /// What is loaded whole once enough look-ups have gone to the file.
  struct Piece {
    Once loading;
    Rent look_ups;
  };

  /// Whether `count` look-ups should go to the file, for a piece of `size` rows.
  bool looks_up(const Communicator& comm, Piece& piece, Count count, Count size) const;

  std::optional<Hdf5Reader> file_;
  Cache* cache_ = nullptr;
  std::shared_ptr<Ratings> loaded_;  ///< With a file, `ratings_` as it fills.
  std::shared_ptr<const Ratings> ratings_;
  bool has_matrix_;
  mutable PerSide<Piece> ids_;
  mutable PerSide<Once> features_;
  mutable Piece matrix_;
};

}  // namespace rankfold
