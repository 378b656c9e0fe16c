#pragma once

#include "models/common/dot_product_method.hpp"
#include "models/common/least_squares.hpp"
#include "models/registry.hpp"

namespace rankfold {

/// What both kinds of `als` are given.
struct AlsOptions {
  LeastSquaresOptions rows;
  PerSide<bool> bias;
  std::uint64_t seed;
};

/// A half-sweep without its charges. The targets are the standardised ratings, less their
/// neighbours' biases.
LeastSquaresProblem rating_problem(std::size_t k, const RatingScale& scale, PerSide<bool> has_bias,
                                   Side side);

/// ALS that learns its own regularisation.
MethodFactory variational_als(const AlsOptions& options);

}  // namespace rankfold
