#pragma once

#include <string_view>

#include "models/model.hpp"

namespace rankfold {

std::string_view name_of(Measure measure);

/// Ratings that training does not see, and a model's error on them.
class Validation {
 public:
  /// `held_out` and `training` are by user. Collective.
  Validation(const Communicator& comm, RatingMatrix held_out, const RatingMatrix& training,
             Count budget);

  [[nodiscard]] Count size() const { return size_; }

  /// The error of one part under its model's Measure. Collective.
  double error(Engine& engine, const Model& model, Part& part, std::uint32_t stage) const;

 private:
  [[nodiscard]] double ranking_error(const Model& model, const Part& part) const;

  Communicator comm_;
  RatingMatrix held_out_;
  const RatingMatrix& training_;
  Count budget_;
  Count size_;
};

}  // namespace rankfold
