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

/// The targets of a half-sweep: the standardised ratings, less their neighbours' biases.
inline decltype(LeastSquaresProblem::targets) rating_targets(const RatingScale& scale) {
  return [shift = static_cast<float>(scale.offset), factor = static_cast<float>(1 / scale.unit)](
             const RatingRun& run, const Block& block, float* targets, float* squares) {
    run.read_ratings(block, targets);
    const float* biases = block.extras_table;
    const std::span index = block.vectors.index;
    for (std::size_t j = 0; j < index.size(); ++j) {
      const float target = (targets[j] - shift) * factor - biases[index[j]];
      targets[j] = target;
      squares[j] = target * target;
    }
  };
}

/// ALS that learns its own regularisation.
MethodFactory variational_als(const AlsOptions& options);

}  // namespace rankfold
