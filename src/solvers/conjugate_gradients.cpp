#include "solvers/conjugate_gradients.hpp"

#include <cmath>
#include <utility>

namespace rankfold {

ConjugateGradients::ConjugateGradients(const LeastSquaresProblem& problem, int steps)
    : problem_(problem), steps_(steps) {}

void ConjugateGradients::begin(const Row& row) {
  pass_ = Pass::residual;
  probe_.assign(row.vector, row.extras[0]);
  residual_size_ = INFINITY;
  steps_begun_ = 0;
}

void ConjugateGradients::clear() {
  std::fill_n(sum_.vector(), sum_.size(), 0);
  value_ = {};
}

void ConjugateGradients::add(const RatingRun& run) {
  float* vector = pass_ == Pass::curvature ? nullptr : sum_.vector();
  run.for_each_block([&](const Block& block) {
    kernels::add_residuals(
        block.vectors,
        pass_ == Pass::residual ? terms_.all(run, block) : terms_.weights(run, block),
        probe_.vector(), probe_.bias(), {vector, &sum_.bias(), &value_});
  });
}

/// Brings in the part of the system that no rating contributes. Returns the objective at the probe
/// p for a residual pass, and otherwise pᵀA p.
double ConjugateGradients::complete_pass(const Row& row) {
  double value = pass_ == Pass::residual ? penalty_.add_pull(row, probe_, sum_) : 0;
  const Point& product = penalty_.times(row, probe_);
  if (pass_ != Pass::product) value += kernels::total_of(value_) + probe_.dot(product);
  if (pass_ == Pass::curvature) return value;
  sum_.mix(-1, product, 1);
  if (!problem_.has_bias) sum_.bias() = 0;
  return pass_ == Pass::product ? -probe_.dot(sum_) : value;
}

/// d = z + β d, where z is the preconditioned residual and β = rᵀz over its previous value. False
/// if only rounding is left of the residual.
bool ConjugateGradients::choose_direction(const Row& row) {
  const Point& scaled = penalty_.precondition(row, residual_);
  const double size = residual_.dot(scaled);
  if (size < 1e-24 || (steps_begun_ > 0 && size < 1e-10 * residual_size_)) return false;
  probe_.mix(1, scaled, static_cast<float>(size / std::exchange(residual_size_, size)));
  pass_ = ++steps_begun_ == steps_ ? Pass::curvature : Pass::product;
  return true;
}

/// x += α d and r −= α A d, with α = rᵀz / dᵀA d. False if that was the last step.
bool ConjugateGradients::take_step(const Row& row, double curvature) {
  if (curvature <= 0) return false;
  const auto alpha = static_cast<float>(residual_size_ / curvature);
  kernels::mix(alpha, probe_.vector(), 1, row.vector, stride_);
  row.extras[0] += alpha * probe_.bias();
  objective_ -= alpha * residual_size_;
  if (pass_ == Pass::curvature) return false;
  residual_.mix(alpha, sum_, 1);
  return true;
}

std::optional<RowLoss> ConjugateGradients::advance(const Row& row) {
  const double value = complete_pass(row);
  const bool is_first = pass_ == Pass::residual;
  if (is_first) {
    std::swap(residual_, sum_);
    objective_ = value;
  }
  if ((is_first || take_step(row, value)) && choose_direction(row)) return std::nullopt;
  return penalty_.loss(row, objective_);
}

void ConjugateGradients::list(const Wire& wire, Point& point) const {
  wire.numbers(point.vector(), problem_.k);
  wire.numbers(&point.bias(), 1);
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
