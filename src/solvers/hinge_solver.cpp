#include "solvers/hinge_solver.hpp"

namespace rankfold {

using kernels::dot;
using kernels::LinePoint;
using kernels::mix;

HingeSolver::HingeSolver(const HingeProblem& problem, std::size_t k)
    : problem_(problem),
      k_(k),
      stride_(kernels::padded(k)),
      gradient_(stride_ + kernels::padded(problem.biases)),
      scaled_(gradient_),
      direction_(gradient_) {}

void HingeSolver::load(const Row& row) {
  ridge_ = problem_.penalty.ridge(row.size());
  bias_ridge_ = ridge_ * problem_.bias_share;
  width_ = kernels::padded(row.size());
  for (Buffer<float>* array : {&labels_, &scores_, &changes_}) {
    array->resize_for_overwrite(problem_.planes * width_);
  }
  row.for_each_block([&](const Block& block) {
    float* products = &changes_[block.first];
    kernels::dots(block.vectors, row.vector, products);
    row.read_ratings(block, ratings_.data());
    for (std::size_t plane = 0; plane < problem_.planes; ++plane) {
      float* scores = &scores_[plane * width_ + block.first];
      problem_.terms(block, ratings_.data(), plane, &labels_[plane * width_ + block.first], scores);
      const float bias = problem_.biases > 0 ? row.extras[bias_of(plane)] : 0;
      for (std::size_t j = 0; j < block.size(); ++j) scores[j] += products[j] + bias;
    }
  });
  for (std::size_t plane = 0; plane < problem_.planes; ++plane) {
    for (Buffer<float>* array : {&labels_, &scores_, &changes_}) {
      std::fill_n(array->data() + plane * width_ + row.size(), width_ - row.size(), 0);
    }
  }
}

void HingeSolver::take_gradient(const Row& row) {
  float* bias_gradient = gradient_.data() + stride_;
  mix(ridge_, row.vector, 0, gradient_.data(), stride_);
  for (std::size_t b = 0; b < problem_.biases; ++b) bias_gradient[b] = bias_ridge_ * row.extras[b];
  for (std::size_t plane = 0; plane < problem_.planes; ++plane) {
    const std::size_t at = plane * width_;
    const float sum = kernels::hinge_slopes({&labels_[at], &scores_[at], width_}, &changes_[at]);
    if (problem_.biases > 0) bias_gradient[bias_of(plane)] += sum;
    if (plane > 0) mix(1, &changes_[at], 1, changes_.data(), width_);
  }
  row.for_each_block([&](const Block& block) {
    kernels::add_combination(block.vectors, &changes_[block.first], gradient_.data());
  });
}

void HingeSolver::project_direction(const Row& row) {
  row.for_each_block([&](const Block& block) {
    kernels::dots(block.vectors, direction_.data(), &changes_[block.first]);
  });
  // Backwards, because every plane starts from the products in the first.
  for (std::size_t plane = problem_.planes; plane-- > 0;) {
    const float bias = problem_.biases > 0 ? direction_[stride_ + bias_of(plane)] : 0;
    const float* products = changes_.data();
    float* changes = &changes_[plane * width_];
    for (std::size_t j = 0; j < width_; ++j) changes[j] = products[j] + bias;
  }
}

/// Newton's method on the step length, kept inside a bracket. Zero if no step lowers the objective.
float HingeSolver::search_line(const Row& row) {
  float linear = ridge_ * dot(row.vector, direction_.data(), stride_);
  float quadratic = ridge_ * dot(direction_.data(), direction_.data(), stride_);
  for (std::size_t b = 0; b < problem_.biases; ++b) {
    const float change = direction_[stride_ + b];
    linear += bias_ridge_ * row.extras[b] * change;
    quadratic += bias_ridge_ * change * change;
  }
  const auto at = [&](float step) -> LinePoint {
    const LinePoint data = kernels::hinge_along(all_terms(), changes_.data(), step);
    return {data.value + step * (linear + step * quadratic / 2),
            data.slope + linear + step * quadratic, data.curvature + quadratic};
  };

  const LinePoint start = at(0);
  LinePoint point = start;
  float step = 0;
  float low = 0;  // The objective is convex, so it falls all the way from zero to here.
  float high = INFINITY;
  for (int round = 0; round < 24 && start.slope < 0; ++round) {
    step -= point.slope / point.curvature;
    const bool is_inside = step > low && step < high;
    if (!is_inside) step = high < INFINITY ? (low + high) / 2 : 2 * low + 1;
    point = at(step);
    // Near the optimum, rounding hides the change in value, and only the slope can be trusted.
    const bool is_no_worse = point.slope <= 0 || point.value <= start.value * (1 + 0x1p-22F);
    if (is_no_worse && std::abs(point.slope) <= -0.1F * start.slope) return step;
    (point.slope < 0 ? low : high) = step;
  }
  return low;
}

void HingeSolver::move(const Row& row, const Point& direction, float length) const {
  mix(length, direction.data(), 1, row.vector, stride_);
  for (std::size_t b = 0; b < problem_.biases; ++b)
    row.extras[b] += length * direction[stride_ + b];
}

RowLoss HingeSolver::loss(const Row& row) {
  double penalty = double{ridge_} * dot(row.vector, row.vector, stride_);
  for (std::size_t b = 0; b < problem_.biases; ++b) {
    penalty += double{bias_ridge_} * row.extras[b] * row.extras[b];
  }
  return {kernels::hinge_along(all_terms(), changes_.data(), 0).value, penalty / 2};
}

RowLoss HingeSolver::descend(const Row& row, int steps) {
  load(row);
  // A bias sees a column of ones, far longer than a factor's, so it is preconditioned. About a
  // third of the terms are in the hinge's curved part.
  const float curved = static_cast<float>(row.size() * problem_.planes) / 3;
  const float bias_scale =
      (ridge_ + curved / static_cast<float>(k_)) /
      (bias_ridge_ + curved / static_cast<float>(std::max<std::size_t>(problem_.biases, 1)));

  const std::size_t length = gradient_.size();
  float previous = INFINITY;
  for (int step = 0; step < steps; ++step) {
    take_gradient(row);
    const float overlap = dot(gradient_.data(), scaled_.data(), length);
    mix(1, gradient_.data(), 0, scaled_.data(), length);
    for (std::size_t b = 0; b < problem_.biases; ++b) scaled_[stride_ + b] *= bias_scale;
    const float size = dot(gradient_.data(), scaled_.data(), length);
    if (size < 1e-20F) break;
    // Polak–Ribière, restarted whenever that would point backwards.
    const float beta = step == 0 ? 0 : std::max(0.0F, (size - overlap) / previous);
    previous = size;
    mix(-1, scaled_.data(), beta, direction_.data(), length);

    project_direction(row);
    const float distance = search_line(row);
    if (distance == 0 && beta == 0) break;
    move(row, direction_, distance);
    mix(distance, changes_.data(), 1, scores_.data(), scores_.size());
  }
  return loss(row);
}

RowLoss HingeSolver::gradient_step(const Row& row, float length) {
  load(row);
  const RowLoss before = loss(row);
  take_gradient(row);
  move(row, gradient_, -length);
  return before;
}

}  // namespace rankfold
