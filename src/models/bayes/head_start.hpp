#pragma once

#include "models/bayes/constants.hpp"

namespace rankfold::bayes {

/// Starts a chain from a few sweeps of variational ALS, which cost far less than its own.
class HeadStart {
 public:
  HeadStart(const Constants& constants, RatingSummary data);

  /// For the planner.
  [[nodiscard]] std::vector<HalfSweepCost> half_sweeps() const;

  /// Overwrites the vectors and biases of the rows, and of who rated what. Collective.
  void apply(Engine& engine, Part& part) const;

 private:
  std::unique_ptr<Method> als_;
  bool has_bias_;
  bool has_rated_prior_;
};

}  // namespace rankfold::bayes
