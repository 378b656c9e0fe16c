#include "solvers/row_penalty.hpp"

namespace rankfold {

const Point& RowPenalty::centre(const Row& row) {
  centre_.assign(prior_->shifts.vector(row.local), prior_->shifts.extras(row.local)[0]);
  centre_.mix(1, prior_->mean, 1);
  return centre_;
}

const Point& RowPenalty::pull(const Row& row) {
  const float* mean = centre(row).vector();
  for (std::size_t d = 0; d <= stride_; ++d)
    result_.vector()[d] = prior_->weight.vector()[d] * mean[d];
  return result_;
}

const Point& RowPenalty::times(const Row& row, const Point& p) {
  if (prior_ == nullptr) {
    const float ridge = problem_.penalty.ridge(row.ratings);
    kernels::scale(ridge, p.vector(), result_.vector(), stride_);
    result_.bias() = ridge * p.bias();
  } else {
    const auto n = static_cast<float>(row.ratings);
    const float* weight = prior_->weight.vector();
    const float* doubt = prior_->doubt.vector();
    for (std::size_t d = 0; d <= stride_; ++d)
      result_.vector()[d] = (weight[d] + n * doubt[d]) * p.vector()[d];
  }
  if (problem_.gram != nullptr) {
    kernels::add_combination(kernels::consecutive(problem_.gram, stride_, problem_.k), p.vector(),
                             result_.vector());
  }
  return result_;
}

double RowPenalty::add_pull(const Row& row, const Point& x, Point& residual) {
  if (prior_ == nullptr) return 0;
  residual.mix(1, pull(row), 1);
  return result_.dot(centre_) - 2 * result_.dot(x);
}

const Point& RowPenalty::precondition(const Row& row, Point& residual) {
  if (prior_ == nullptr) return residual;
  const auto n = static_cast<float>(row.ratings);
  const float* weight = prior_->weight.vector();
  const float* curvature = prior_->curvature.vector();
  // The least term keeps the padding at zero.
  for (std::size_t d = 0; d <= stride_; ++d) {
    result_.vector()[d] = residual.vector()[d] / (weight[d] + n * curvature[d] + 1e-30F);
  }
  return result_;
}

double RowPenalty::add_to(const Row& row, NormalEquations& equations) {
  if (prior_ == nullptr) {
    equations.add_ridge(problem_.penalty.ridge(row.ratings));
    return 0;
  }
  result_.assign(prior_->weight.vector(), prior_->weight.bias());
  result_.mix(static_cast<float>(row.ratings), prior_->doubt, 1);
  for (std::size_t d = 0; d < problem_.k; ++d) equations.matrix()(d, d) += result_.vector()[d];
  equations.corner += result_.bias();
  equations.add_ridge(0);

  kernels::mix(1, pull(row).vector(), 1, equations.right(), stride_);
  equations.bias_right += result_.bias();
  return result_.dot(centre_);
}

RowLoss RowPenalty::loss(const Row& row, double objective) {
  double charge = 0;
  if (prior_ == nullptr) {
    const float squares =
        kernels::dot(row.vector, row.vector, stride_) + row.extras[0] * row.extras[0];
    charge = double{problem_.penalty.ridge(row.ratings)} * squares;
  } else {
    result_.assign(row.vector, row.extras[0]);
    result_.mix(-1, centre(row), 1);
    for (float& value : std::span(result_.vector(), result_.size())) value *= value;
    charge = result_.dot(prior_->weight);
  }
  return {objective - charge, charge};
}

}  // namespace rankfold
