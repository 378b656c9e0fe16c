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
}

void ConjugateGradients::clear() {
  std::ranges::fill(sum_.vector, 0);
  sum_.bias = 0;
  value_ = {};
}

void ConjugateGradients::add(const RatingRun& run) {
  float* vector = pass_ == Pass::curvature ? nullptr : sum_.vector.data();
  run.for_each_block([&](const Block& block) {
    kernels::add_residuals(
        block.vectors,
        pass_ == Pass::residual ? terms_.all(run, block) : terms_.weights(run, block),
        probe_.vector.data(), probe_.bias, {vector, &sum_.bias, &value_});
  });
}

/// Brings in the part of A that no rating contributes, G + ridge · I. Returns the objective at the
/// probe p for a residual pass, and otherwise pᵀA p.
double ConjugateGradients::complete_pass(const Row& row) {
  const float ridge = problem_.penalty.ridge(row.ratings);
  kernels::scale(ridge, probe_.vector.data(), penalty_.vector.data(), stride_);
  penalty_.bias = ridge * probe_.bias;
  if (problem_.gram != nullptr) {
    kernels::add_combination(kernels::consecutive(problem_.gram, stride_, problem_.k),
                             probe_.vector.data(), penalty_.vector.data());
  }
  if (pass_ != Pass::curvature) {
    kernels::mix(-1, penalty_.vector.data(), 1, sum_.vector.data(), stride_);
    sum_.bias = problem_.has_bias ? sum_.bias - penalty_.bias : 0;
  }
  if (pass_ == Pass::product) return -dot(probe_, sum_);
  return kernels::total_of(value_) + dot(probe_, penalty_);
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
bool ConjugateGradients::take_step(const Row& row, double curvature) {
  if (curvature <= 0) return false;
  const auto alpha = static_cast<float>(residual_size_ / curvature);
  kernels::mix(alpha, probe_.vector.data(), 1, row.vector, stride_);
  row.extras[0] += alpha * probe_.bias;
  objective_ -= alpha * residual_size_;
  if (pass_ == Pass::curvature) return false;
  kernels::mix(alpha, sum_.vector.data(), 1, residual_.vector.data(), stride_);
  residual_.bias += alpha * sum_.bias;
  return true;
}

std::optional<RowLoss> ConjugateGradients::advance(const Row& row) {
  const double value = complete_pass(row);
  const bool is_first = pass_ == Pass::residual;
  if (is_first) {
    std::swap(residual_, sum_);
    objective_ = value;
  }
  if ((is_first || take_step(row, value)) && choose_direction()) return std::nullopt;
  return problem_.loss(row, objective_);
}

void ConjugateGradients::list(const Wire& wire, Point& point) const {
  wire.numbers(point.vector.data(), problem_.k);
  wire.numbers(&point.bias, 1);
}

void ConjugateGradients::list_probe(const Wire& wire) {
  wire.value(pass_);
  list(wire, probe_);
}

void ConjugateGradients::list_sums(const Wire& wire) {
  if (pass_ != Pass::curvature) list(wire, sum_);
  if (pass_ != Pass::product) wire.lanes(value_);
}

void ConjugateGradients::list_state(const Wire& wire) {
  list(wire, residual_);
  wire.value(residual_size_);
  wire.value(objective_);
  wire.value(steps_begun_);
}

double ConjugateGradients::hop_bytes(std::size_t k, int steps) {
  const auto point = static_cast<double>((k + 1) * sizeof(float));
  return (steps + 1) * pass_overhead_bytes + (2 * steps + 1) * point + 2 * Wire::lane_bytes();
}

}  // namespace rankfold
