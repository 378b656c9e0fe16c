#include "solvers/conjugate_gradients.hpp"

#include <cmath>
#include <utility>

namespace rankfold {

ConjugateGradients::ConjugateGradients(const LeastSquaresProblem& problem, int steps)
    : problem_(problem), steps_(steps) {}

double ConjugateGradients::dot(const Point& x, const Point& y) const {
  return kernels::dot(x.vector.data(), y.vector.data(), stride_) + double{x.bias} * y.bias;
}

void ConjugateGradients::begin(const Row& row) {
  pass_ = Pass::residual;
  std::copy_n(row.vector, stride_, probe_.vector.data());
  probe_.bias = row.extras[0];
  residual_size_ = INFINITY;
  steps_begun_ = 0;
  add_penalty_terms(row);
}

void ConjugateGradients::add(const RatingRun& run) {
  run.for_each_block([&](const Block& block) {
    kernels::Terms terms{problem_.weights_of(run, block, weights_.data())};
    if (pass_ == Pass::residual) {
      value_ += problem_.targets(run, block, targets_.data());
      terms.targets = targets_.data();
    }
    const auto sums =
        kernels::add_residuals(block.vectors, terms, probe_.vector.data(), probe_.bias,
                               pass_ == Pass::curvature ? nullptr : sum_.vector.data());
    value_ += sums.objective;
    if (problem_.has_bias) sum_.bias += sums.residuals;
  });
}

/// The part of A that no rating contributes: G + ridge · I.
void ConjugateGradients::add_penalty_terms(const Row& row) {
  const float ridge = problem_.penalty.ridge(row.ratings);
  std::ranges::fill(sum_.vector, 0);
  if (problem_.gram != nullptr) {
    kernels::add_combination(kernels::consecutive(problem_.gram, stride_, problem_.k),
                             probe_.vector.data(), sum_.vector.data());
  }
  kernels::mix(-ridge, probe_.vector.data(), -1, sum_.vector.data(), stride_);
  sum_.bias = -ridge * probe_.bias;
  value_ = -dot(probe_, sum_);
}

/// d = r + β d, with β = |r|² / |previous r|². False if only rounding is left of the residual.
bool ConjugateGradients::choose_direction() {
  const double size = dot(residual_, residual_);
  if (size < 1e-24 || (steps_begun_ > 0 && size < 1e-10 * residual_size_)) return false;
  const auto beta = static_cast<float>(size / std::exchange(residual_size_, size));
  kernels::mix(1, residual_.vector.data(), beta, probe_.vector.data(), stride_);
  probe_.bias = residual_.bias + beta * probe_.bias;
  pass_ = ++steps_begun_ == steps_ ? Pass::curvature : Pass::product;
  return true;
}

/// x += α d and r −= α A d, with α = |r|² / dᵀA d. False if that was the last step.
bool ConjugateGradients::take_step(const Row& row) {
  if (value_ <= 0) return false;
  const auto alpha = static_cast<float>(residual_size_ / value_);
  kernels::mix(alpha, probe_.vector.data(), 1, row.vector, stride_);
  row.extras[0] += alpha * probe_.bias;
  objective_ -= alpha * residual_size_;
  if (pass_ == Pass::curvature) return false;
  kernels::mix(alpha, sum_.vector.data(), 1, residual_.vector.data(), stride_);
  residual_.bias += alpha * sum_.bias;
  return true;
}

std::optional<RowLoss> ConjugateGradients::advance(const Row& row) {
  const bool is_first = pass_ == Pass::residual;
  if (is_first) {
    std::swap(residual_, sum_);
    objective_ = value_;
  }
  if ((is_first || take_step(row)) && choose_direction()) {
    add_penalty_terms(row);
    return std::nullopt;
  }
  return problem_.loss(row, objective_);
}

}  // namespace rankfold
