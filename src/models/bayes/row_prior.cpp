#include "models/bayes/row_prior.hpp"

#include <Eigen/Cholesky>

#include "models/common/same_rounding.hpp"

namespace rankfold::bayes {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// A draw from the Wishart distribution with the given inverse scale, by Bartlett's decomposition.
MatrixXd draw_wishart(const MatrixXd& inverse_scale, double freedom, Random& random) {
  const Index size = inverse_scale.rows();
  MatrixXd root = MatrixXd::Zero(size, size);
  for (Index i = 0; i < size; ++i) {
    root(i, i) = std::sqrt(random.gamma((freedom - static_cast<double>(i)) / 2, 0.5));
    for (Index j = 0; j < i; ++j) root(i, j) = random.normal();
  }
  inverse_scale.llt().matrixU().solveInPlace(root);
  return root * root.transpose();
}

}  // namespace

PointMap::PointMap(std::span<const double> columns, std::size_t k)
    : columns_({k, 1}, kernels::padded(k) + 1), last_row_(kernels::padded(k)) {
  for (std::size_t i = 0; i <= k; ++i) {
    const std::size_t place = i < k ? i : columns_.size() - 1;
    std::copy_n(&columns[i * (k + 1)], k, columns_.vector(place));
    columns_.bias(place) = static_cast<float>(columns[i * (k + 1) + k]);
  }
  std::copy_n(columns_.extras(0), k, last_row_.data());
}

void PointMap::add_product(const float* vector, float bias, PointRef out) const {
  const std::size_t stride = columns_.stride();
  kernels::add_combination(kernels::consecutive(square(), stride, columns_.shape().k), vector,
                           out.vector);
  kernels::mix(bias, last_column().vector, 1, out.vector, stride);
  *out.bias += kernels::dot(last_row_.data(), vector, stride) + bias * last_column().bias();
}

void RowPrior::draw(const Evidence& evidence, bool has_bias, Random random) const {
  round_alike_on_every_node();
  const auto full = static_cast<Index>(k_ + 1);
  const Index size = has_bias ? full : full - 1;
  const auto products = [&](const Moments& moments) -> MatrixXd {
    return MatrixXd::Map(moments.products.data(), full, full).topLeftCorner(size, size);
  };
  const auto weights = static_cast<double>(evidence.weight_count);
  const MatrixXd weight_products =
      weights > 0 ? products(evidence.weights) : MatrixXd::Zero(size, size);

  // The hyperprior of Salakhutdinov and Mnih: mean zero with the weight of two rows, scale one.
  const auto rows = static_cast<double>(evidence.row_count);
  const double strength = rows + 2;
  const VectorXd centre = VectorXd::Map(evidence.rows.sums.data(), size) / strength;
  const MatrixXd inverse_scale = MatrixXd::Identity(size, size) + products(evidence.rows) -
                                 strength * centre * centre.transpose() +
                                 weight_precision() * weight_products;
  const MatrixXd drawn =
      draw_wishart(inverse_scale, static_cast<double>(size) + rows + weights, random);
  MatrixXd::Map(precision().data(), full, full).topLeftCorner(size, size) = drawn;

  MatrixXd noise(size, 1);
  for (Index i = 0; i < size; ++i) noise(i) = random.normal() / std::sqrt(strength);
  drawn.llt().matrixU().solveInPlace(noise);
  VectorXd::Map(mean().data(), size) = centre + noise;

  if (weights == 0) return;
  weight_precision() = random.gamma(0.5 + weights * static_cast<double>(size) / 2,
                                    0.5 + weight_products.cwiseProduct(drawn).sum() / 2);
}

void RowPrior::fit(const Moments& rows, double variance, bool has_bias) const {
  round_alike_on_every_node();
  const auto full = static_cast<Index>(k_ + 1);
  const Index size = has_bias ? full : full - 1;
  const VectorXd centre = VectorXd::Map(rows.sums.data(), size) / rows.rows;
  MatrixXd inverse = MatrixXd::Identity(size, size);
  const MatrixXd scatter =
      MatrixXd::Map(rows.products.data(), full, full).topLeftCorner(size, size) / rows.rows -
      centre * centre.transpose() + variance * MatrixXd::Identity(size, size);
  scatter.llt().solveInPlace(inverse);
  MatrixXd::Map(precision().data(), full, full).topLeftCorner(size, size) = inverse;
  VectorXd::Map(mean().data(), size) = centre;
}

PointMap RowPrior::noise_map(bool has_bias) const {
  const auto full = static_cast<Index>(k_ + 1);
  const Index size = has_bias ? full : full - 1;
  const MatrixXd used = MatrixXd::Map(precision().data(), full, full).topLeftCorner(size, size);
  MatrixXd inverse_root = MatrixXd::Identity(size, size);
  used.llt().matrixU().solveInPlace(inverse_root);
  MatrixXd map = MatrixXd::Zero(full, full);
  map.topLeftCorner(size, size) = inverse_root;
  return {std::span(map.data(), map.size()), k_};
}

}  // namespace rankfold::bayes
