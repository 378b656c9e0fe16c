#pragma once

#include "data/rating_matrix.hpp"
#include "data/rating_summary.hpp"
#include "inference/measures/segments.hpp"
#include "models/predicting.hpp"

namespace rankfold {

/// The errors of each test user, beside those of predicting the training mean or median.
class UserErrors {
 public:
  UserErrors(const RatingMatrix& by_user, const RatingSummary& trained_on);

  /// Takes the ratings from position `first` on. A user's are added up in their order.
  void add(Count first, std::span<const Entry> pairs, std::span<const Prediction> predictions);

  /// Each own user's.
  void write(std::span<float> rmse, std::span<float> mae) const;

  /// The figures of each segment, and then those of all users. A segment without ratings has none.
  /// Collective.
  [[nodiscard]] std::vector<Report::Fields> figures(const Communicator& comm,
                                                    const Segments& segments) const;

  enum Sum : std::size_t {
    users,
    ratings,
    squares,
    distances,
    mean_squares,
    median_distances,
    sums
  };
  using Sums = std::array<double, sums>;

 private:
  const RatingMatrix& by_user_;
  double mean_;
  std::optional<double> median_;  ///< Known only of ratings with few levels.
  Buffer<Sums> of_user_;
};

}  // namespace rankfold
