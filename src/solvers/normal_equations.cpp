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
      space_((stride_ + slot_count) * stride_ + kernels::gram_workspace(k)) {}

void NormalEquations::reset(const float* base) {
  kernels::assign(matrix(), base);
  std::fill_n(right(), 2 * stride_, 0);
  corner = bias_right = 0;
  gain_ = 0;
}

void NormalEquations::add(const Block& block, kernels::Terms terms) {
  kernels::add_gram(block.vectors, terms, {matrix(), right(), cross()}, vector(slot_count));
  corner += terms.weights != nullptr ? kernels::totals(terms.weights, block.size()).sum
                                     : static_cast<float>(block.size());
  bias_right += kernels::totals(terms.targets, block.size()).sum;
}

void NormalEquations::add_ridge(float ridge) {
  const kernels::Square a = matrix();
  const float blur = 0x1p-19F * std::sqrt(static_cast<float>(k_));
  for (std::size_t i = 0; i < k_; ++i) a(i, i) += std::max(ridge, blur * a(i, i) + 1e-20F);
  corner += ridge;
}

void NormalEquations::eliminate_bias() {
  // From here on, `cross` and `bias_right` are divided by √corner.
  const float root = 1 / std::sqrt(corner);
  kernels::scale(root, cross(), cross(), stride_);
  bias_right *= root;
  kernels::subtract_outer(matrix(), cross());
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
