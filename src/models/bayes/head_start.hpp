#pragma once

#include "models/bayes/constants.hpp"

namespace rankfold::bayes {

/// Starts a chain from a few sweeps of variational ALS, which cost far less than its own.
class HeadStart {
 public:
  HeadStart(const Constants& constants, const RatingSummary& data);

  /// For the planner.
  [[nodiscard]] std::vector<HalfSweepCost> half_sweeps() const;

  /// Overwrites the vectors and biases in each table of `part`. Collective.
  void apply(Engine& engine, Part& part) const;

 private:
  std::unique_ptr<Method> als_;
  bool has_bias_;
};

}  // namespace rankfold::bayes
