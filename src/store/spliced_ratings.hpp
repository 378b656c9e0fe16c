#pragma once

#include "data/ratings.hpp"
#include "models/part.hpp"
#include "store/spliced_array.hpp"

namespace rankfold {

/// A few users who are new to a model, or have new ratings, of its items. Every rank has all.
struct ChangedUsers {
  IdList ids;                       ///< In the order of rows.
  RatingMatrix ratings;             ///< All that each has now, with their values as floats.
  std::vector<RowNumber> arrivals;  ///< The items that gain a rating, each as often; ascending.
};

/// A model's file with some users changed, for writing it anew. A rank holds its share of the
/// ratings' values and times, and all else passes through.
class SplicedRatings {
 public:
  /// Of a file without ratings, the summary is that of all ids and the changed users' ratings.
  /// Collective.
  SplicedRatings(const Communicator& comm, const Hdf5Reader& source, const ChangedUsers& users);

  RatingSummary summary;
  Provenance provenance;  ///< The file's, until it is changed.

  /// As write_ratings(), with the index of a model. Collective.
  void write(Hdf5Writer& file, bool with_matrix) const;

  /// Copies a table, with `changed` as the changed users' rows. Without that, a new user's row is
  /// zero. Collective.
  void write_table(Hdf5Writer& file, const std::string& group, const TableSpec& table,
                   const FactorTable* changed) const;

 private:
  void splice_user(std::size_t i);
  void summarise();

  /// The fingerprints of some users' ratings and of their times, given where these begin in the
  /// arrays and among this rank's own.
  [[nodiscard]] std::array<Count, 2> fingerprints_at(Range rows, Count position, Count id_byte,
                                                     Count own_position) const;

  Communicator comm_;
  Hdf5Reader source_;
  const ChangedUsers& users_;
  std::vector<Range> old_rows_;  ///< Of each changed user; empty at the place of a new one.
  SplicedArray id_bytes_;
  SplicedArray id_lengths_;
  SplicedArray counts_;
  SplicedArray lengths_;  ///< Of the users' rows in the matrix.
  SplicedArray items_;
  SplicedArray values_;
  SplicedArray times_;

  // For this rank's even share of the users.
  Count first_position_ = 0;
  RatingValues own_values_;
  RatingTimes own_times_;
  std::vector<Count> own_starts_;
  Range own_id_bytes_;
};

}  // namespace rankfold
