#include "solvers/normal_equations.hpp"

#include <cmath>

namespace rankfold {
namespace {

// After the matrix come these vectors, and then the working space of the Gram kernel.
enum Slot : std::size_t { right_slot, cross_slot, inverse_slot, halfway_slot, slot_count };

}  // namespace

NormalEquations::NormalEquations(std::size_t k)
    : k_(k),
      stride_(kernels::padded(k)),
      space_((stride_ + slot_count) * stride_ + kernels::gram_workspace(k)),
      wrapped_(kernels::wrapped_size(k)) {}

void NormalEquations::clear() {
  kernels::clear(matrix());
  std::ranges::fill(wrapped_, 0);
  std::fill_n(right(), 2 * stride_, 0);
  weights_ = targets_ = {};
  corner = 0;
}

void NormalEquations::add(const kernels::Gathered& rows, kernels::Terms terms) {
  const std::size_t count = rows.index.size();
  kernels::add_gram(rows, terms, gram_sums(), vector(slot_count));
  kernels::add_terms(terms.targets, count, targets_);
  if (terms.weights != nullptr) {
    kernels::add_terms(terms.weights, count, weights_);
  } else {
    corner += static_cast<float>(count);
  }
}

void NormalEquations::list(const Wire& wire) {
  const std::size_t lanes = kernels::lane_count();
  for (std::size_t i = 0; round_up(i + 1, lanes) < k_; ++i) {
    const std::size_t first = round_up(i + 1, lanes);
    wire.numbers(&matrix()(i, first), k_ - first);
  }
  wire.numbers(wrapped_.data(), wrapped_.size());
  wire.numbers(right(), k_);
  wire.numbers(cross(), k_);
  wire.numbers(&corner, 1);
  wire.lanes(weights_);
  wire.lanes(targets_);
}

double NormalEquations::wire_bytes(std::size_t k) {
  const std::size_t lanes = kernels::lane_count();
  std::size_t floats = kernels::wrapped_size(k) + 2 * k + 1 + 2 * lanes;
  for (std::size_t first = lanes; first < k; first += lanes) floats += lanes * (k - first);
  return static_cast<double>(floats * sizeof(float));
}

void NormalEquations::finish(const float* base) {
  kernels::unwrap_gram(gram_sums());
  if (base != nullptr) kernels::add_square(matrix(), base);
  corner += kernels::total_of(weights_);
  bias_right = kernels::total_of(targets_);
  gain_ = 0;
}

void NormalEquations::add_diagonal(const float* values) {
  const kernels::Square a = matrix();
  const float blur = 0x1p-19F * std::sqrt(static_cast<float>(k_));
  for (std::size_t i = 0; i < k_; ++i)
    a(i, i) += std::max(values != nullptr ? values[i] : 0, blur * a(i, i) + 1e-20F);
}

void NormalEquations::eliminate_bias() {
  // From here on, `cross` and `bias_right` are divided by √corner.
  const float root = 1 / std::sqrt(corner);
  kernels::scale(root, cross(), cross(), stride_);
  bias_right *= root;
  kernels::add_outer(matrix(), -1, cross());
  kernels::mix(-bias_right, cross(), 1, right(), stride_);
  gain_ += double{bias_right} * bias_right;
}

float NormalEquations::bias_for(const float* u) const {
  const float* scaled_cross = space_.data() + (stride_ + cross_slot) * stride_;
  return (bias_right - kernels::dot(scaled_cross, u, stride_)) / std::sqrt(corner);
}

bool NormalEquations::solve(float* u, const float* noise) {
  float* inverses = vector(inverse_slot);
  float* halfway = vector(halfway_slot);
  if (!kernels::cholesky(matrix(), inverses)) return false;
  kernels::solve_lower(matrix(), inverses, right(), halfway);
  gain_ += kernels::dot(halfway, halfway, stride_);
  if (noise != nullptr) kernels::mix(1, noise, 1, halfway, stride_);
  kernels::solve_upper(matrix(), inverses, halfway, u);
  return true;
}

}  // namespace rankfold
