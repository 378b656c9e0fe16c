#pragma once

#include "models/method.hpp"

namespace rankfold {

/// The ratings of a fixed sample of the users, since a user's list costs far more than training
/// that user. Collective.
RatingMatrix sample_of_users(const Communicator& comm, const RatingMatrix& by_user);

/// Ratings that training does not see, and a model's error on them.
class Validation {
 public:
  /// `held_out` and `training` are by user. Collective.
  Validation(const Communicator& comm, const Engine& engine, const Method& method,
             RatingMatrix held_out, const RatingView& training, Count budget);
  Validation(const Validation&) = delete;
  Validation& operator=(const Validation&) = delete;

  [[nodiscard]] Count size() const { return size_; }

  /// The error of one part under its model's Measure. Collective.
  double error(Engine& engine, const Method& method, Part& part, std::uint32_t stage) const;

 private:
  [[nodiscard]] double list_error(const Method& method, const Part& part) const;

  Communicator comm_;
  RatingMatrix held_out_;
  std::unique_ptr<Placement> placed_;  ///< For the errors of predictions.
  RatingMatrix seen_;  ///< For those of lists: the training ratings of the users in `held_out_`.
  Count budget_;
  Count size_;
};

}  // namespace rankfold
