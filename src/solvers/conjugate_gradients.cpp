#include "solvers/conjugate_gradients.hpp"

#include <cmath>
#include <utility>

namespace rankfold {
namespace {

/// A run of up to this size is still in the second-level cache after a pass.
constexpr std::size_t cached_bytes = std::size_t{256} << 10U;

}  // namespace

ConjugateGradients::ConjugateGradients(const LeastSquaresProblem& problem, int steps)
    : problem_(problem), steps_(steps) {
  RANKFOLD_ASSERT(problem.gram == nullptr);
}

void ConjugateGradients::begin(const Row& row) {
  pass_ = Pass::residual;
  probe_.assign(row.vector, row.bias());
  terms_.begin(row);
  direction_.size = INFINITY;
  steps_begun_ = 0;
}

void ConjugateGradients::clear() {
  if (pass_ != Pass::curvature) std::fill_n(sum_.vector(), sum_.size(), 0);
  value_ = {};
}

void ConjugateGradients::add(const RatingRun& run) {
  const bool is_first = pass_ == Pass::residual;
  const bool are_cached = !is_first && run.size() * stride_ * sizeof(float) <= cached_bytes;
  RatingRun used = run;
  used.positions.end =
      run.positions.begin + std::min(run.size(), std::max(run.first, reach()) - run.first);
  used.for_each_block([&](Block block) {
    block.vectors.are_cached = are_cached;
    block.vectors.width = stride_;
    kernels::add_residuals(
        block.vectors, is_first ? terms_.all(run, block) : terms_.weights(run, block),
        probe_.vector(), probe_.bias(),
        {pass_ == Pass::curvature ? nullptr : sum_.vector(), &sum_.bias(), &value_});
  });
}

/// r = b − A x
void ConjugateGradients::take_residual(const Row& row) {
  std::swap(residual_, sum_);
  objective_ = double{kernels::total_of(value_)} +
               kernels::add_pull(charges_.of(row), probe_.vector(), residual_.vector());
}

/// p = z + β p, where z is the preconditioned residual and β = rᵀz over its previous value. False
/// if only rounding is left of the residual.
bool ConjugateGradients::choose_direction(const Row& row) {
  const float previous = direction_.size;
  direction_ =
      kernels::next_direction(charges_.of(row), residual_.vector(), previous, probe_.vector());
  if (direction_.size < 1e-24F || (steps_begun_ > 0 && direction_.size < 1e-10F * previous))
    return false;
  if (!problem_.has_bias) probe_.bias() = 0;
  pass_ = ++steps_begun_ == steps_ ? Pass::curvature : Pass::product;
  return true;
}

/// x += α p and r −= α A p, with α = rᵀz / pᵀA p. False if that was the last step.
bool ConjugateGradients::take_step(const Row& row) {
  const bool is_last = pass_ == Pass::curvature;
  const float of_ratings = is_last ? kernels::total_of(value_) * static_cast<float>(row.ratings) /
                                         static_cast<float>(std::min(row.ratings, reach()))
                                   : -probe_.dot(sum_);
  const float curvature = direction_.curvature + of_ratings;
  if (curvature <= 0) return false;
  const float alpha = direction_.size / curvature;
  const float length = problem_.overshoot * alpha;
  kernels::mix(length, probe_.vector(), 1, row.vector, stride_);
  row.bias() += length * probe_.bias();
  objective_ -= (2 - problem_.overshoot) * length * direction_.size;
  if (is_last) return false;
  kernels::move_residual(charges_.of(row), alpha, sum_.vector(), probe_.vector(),
                         residual_.vector());
  return true;
}

std::optional<RowLoss> ConjugateGradients::advance(const Row& row) {
  const bool is_first = pass_ == Pass::residual;
  if (is_first) take_residual(row);
  if ((is_first || take_step(row)) && choose_direction(row)) return std::nullopt;
  return has_loss() ? charges_.loss(row, objective_) : RowLoss();
}

void ConjugateGradients::list(const Wire& wire, Point& point) const {
  wire.numbers(point.vector(), problem_.k);
  wire.numbers(&point.bias(), 1);
}

void ConjugateGradients::list_probe(const Wire& wire) {
  wire.value(pass_);
  list(wire, probe_);
  terms_.list(wire);
}

void ConjugateGradients::list_sums(const Wire& wire) {
  if (pass_ != Pass::curvature) list(wire, sum_);
  if (pass_ != Pass::product) wire.lanes(value_);
}

void ConjugateGradients::list_state(const Wire& wire) {
  list(wire, residual_);
  wire.value(direction_);
  wire.value(objective_);
  wire.value(steps_begun_);
}

double ConjugateGradients::hop_bytes(std::size_t k, int steps) {
  const auto point = static_cast<double>((k + 1) * sizeof(float));
  return (steps + 1) * pass_overhead_bytes + (2 * steps + 1) * point + 2 * Wire::lane_bytes();
}

}  // namespace rankfold
