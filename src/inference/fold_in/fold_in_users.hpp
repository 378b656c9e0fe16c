#pragma once

#include "inference/trained_model.hpp"
#include "store/spliced_ratings.hpp"

namespace rankfold {

/// Folds a few users into a model from file to file, without holding its tables, ids or pairs. The
/// result is that of the general way. Every member is collective.
class FewUsers {
 public:
  /// Whether `fresh` is small, and bears only on trained items of a file that suits.
  static bool suit(const Communicator& comm, const TrainedModel& model, const Ratings& fresh);

  FewUsers(const Runtime& runtime, const TrainedModel& model, const Hdf5Reader& file,
           const Ratings& fresh);

  [[nodiscard]] Count known_users() const { return known_users_; }
  [[nodiscard]] RatingSummary& summary() { return spliced_.summary; }

  [[nodiscard]] ModelSource write(const ModelRecord& record, const Destination& output) const;

 private:
  ChangedUsers gather(const Ratings& fresh);

  const Runtime& runtime_;
  const TrainedModel& model_;
  Buffer<RowNumber> own_rows_;  ///< In the model, of the users that this rank fits.
  RatingMatrix to_fit_;
  Count repeats_ = 0;
  Count known_users_;
  ChangedUsers users_;
  SplicedRatings spliced_;
};

}  // namespace rankfold
