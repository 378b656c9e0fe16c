#include "solvers/short_row.hpp"

#include <cmath>

#include "kernels/matrix.hpp"

namespace rankfold {

void ShortRow::resize(std::size_t ratings) {
  size_ = ratings;
  width_ = kernels::padded(ratings);
  filled_ = 0;
  neighbours_.resize_for_overwrite(width_ * stride_);
  arrays_.resize_for_overwrite(count * width_);
  matrix_.resize_for_overwrite(width_ * width_);
  std::ranges::fill(arrays_, 0);
}

void ShortRow::add(std::size_t first, const kernels::Gathered& rows, kernels::Terms terms) {
  const std::size_t added = rows.index.size();
  RANKFOLD_ASSERT(first == filled_ && first + added <= size_);
  kernels::copy_rows(rows, neighbour(first));
  for (std::size_t j = 0; j < added; ++j) {
    array(weights)[first + j] = terms.weights != nullptr ? terms.weights[j] : 1;
    array(targets)[first + j] = terms.targets[j];
    array(constants)[first + j] = terms.constants[j];
  }
  filled_ += added;
}

void ShortRow::list(const Wire& wire) {
  wire.value(filled_);
  for (std::size_t j = 0; j < filled_; ++j) wire.numbers(neighbour(j), k_);
  for (const Array which : {weights, targets, constants}) wire.numbers(array(which), filled_);
}

kernels::Gathered ShortRow::all() {
  // There is room for a whole vector of products past the last neighbour.
  kernels::Gathered rows = kernels::consecutive(neighbour(0), stride_, size_);
  rows.lookahead = kernels::max_gathered - size_;
  rows.are_cached = true;
  return rows;
}

/// I + Z Zᵀ. As in NormalEquations, the diagonal gets no less than rounding has blurred it by.
void ShortRow::fill_matrix(float bias_scale) {
  const kernels::Square matrix{matrix_.data(), size_};
  std::fill(neighbour(size_), neighbour(round_up(size_, 4)), 0);
  kernels::clear(matrix);
  kernels::set_to_products(matrix, neighbour(0), stride_);
  if (bias_scale > 0) {
    kernels::scale(bias_scale, array(roots), array(halfway), width_);
    kernels::add_outer(matrix, 1, array(halfway));
  }
  const float blur = 0x1p-19F * std::sqrt(static_cast<float>(size_));
  for (std::size_t i = 0; i < size_; ++i) matrix(i, i) += std::max(1.0F, blur * matrix(i, i));
}

double ShortRow::solve(const kernels::RowDiagonal& charges, float* vector, float* bias) {
  const float* scales = inverse_roots_.vector();
  double objective = kernels::spell_out(charges, inverse_roots_.vector(), start_.vector());
  kernels::invert_roots(inverse_roots_.vector(), charges.size);

  // From here on, a point x is held as D^½ x.
  kernels::scale_by(1, start_.vector(), scales, start_.vector(), charges.size);
  for (std::size_t j = 0; j < size_; ++j) {
    const float root = array(roots)[j] = std::sqrt(std::max(array(weights)[j], 1e-12F));
    kernels::scale_by(root, neighbour(j), scales, neighbour(j), stride_);
    array(targets)[j] /= root;
    objective += array(constants)[j];
  }
  const float bias_scale = inverse_roots_.bias();
  kernels::dots(all(), start_.vector(), array(halfway));
  for (std::size_t j = 0; j < size_; ++j) {
    array(errors)[j] =
        array(targets)[j] - array(halfway)[j] - array(roots)[j] * bias_scale * start_.bias();
  }

  fill_matrix(bias_scale);
  const kernels::Square matrix{matrix_.data(), size_};
  if (!kernels::cholesky(matrix, array(inverses))) return NAN;
  kernels::solve_lower(matrix, array(inverses), array(errors), array(halfway));
  float* solution = array(errors);
  kernels::solve_upper(matrix, array(inverses), array(halfway), solution);

  // The point, and then the right side of the k × k system, whose product is the gain.
  const auto combine = [&](const float* coefficients, Point& point) {
    kernels::add_combination(all(), coefficients, point.vector());
    point.bias() += bias_scale * kernels::dot(coefficients, array(roots), width_);
  };
  point_.assign(start_.vector(), start_.bias());
  combine(solution, point_);
  combine(array(targets), start_);
  objective -= start_.dot(point_);
  kernels::scale_by(1, point_.vector(), scales, vector, stride_);
  if (charges.size > stride_) *bias = bias_scale * point_.bias();
  return objective;
}

}  // namespace rankfold
