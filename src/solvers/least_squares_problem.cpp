#include "solvers/least_squares_problem.hpp"

#include "kernels/row_diagonal.hpp"

namespace rankfold {

kernels::Terms BlockTerms::weights(const RatingRun& run, const Block& block) {
  if (!problem_.weights) return {};
  problem_.weights({run, block, own_.data()}, weights_.data());
  return {weights_.data()};
}

kernels::Terms BlockTerms::all(const RatingRun& run, const Block& block) {
  float* targets = targets_.data();
  problem_.targets({run, block, own_.data()}, targets);
  const float* weight = weights(run, block).weights;
  if (weight == nullptr) return {nullptr, targets};

  if (problem_.form == LeastSquaresProblem::Form::picks) {
    for (std::size_t j = 0; j < kernels::padded(block.size()); ++j) targets[j] *= 1 + weight[j];
    return {weight, targets, targets};
  }
  float* constants = constants_.data();
  for (std::size_t j = 0; j < block.size(); ++j) {
    constants[j] = weight[j] * targets[j] * targets[j];
    targets[j] *= weight[j];
  }
  return {weight, targets, constants};
}

kernels::Terms BlockTerms::spelled_out(const RatingRun& run, const Block& block) {
  kernels::Terms terms = all(run, block);
  if (terms.constants != nullptr) return terms;
  kernels::scale_by(1, terms.targets, terms.targets, constants_.data(),
                    kernels::padded(block.size()));
  terms.constants = constants_.data();
  return terms;
}

}  // namespace rankfold
