#include "models/als/beliefs.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>

#include "models/common/same_rounding.hpp"

namespace rankfold::als {

Numbers Beliefs::narrowed(Numbers all, std::size_t factors) {
  for (Numbers::Array& array : all.arrays) {
    if (array.values.size() <= factors) continue;
    array.values[factors] = array.values.back();
    array.values.resize(factors + 1);
  }
  return all;
}

void Beliefs::widen(const Numbers& few, double rest, Numbers& all) {
  const Beliefs beliefs(all);
  for (const Side side : both_sides) {
    for (double& mean : beliefs.mean(side)) mean *= rest;
    for (double& precision : beliefs.precision(side)) precision /= rest * rest;
    for (double& variance : beliefs.variance(side)) variance *= rest * rest;
    for (double& square : beliefs.square(side)) square *= rest * rest;
  }
  for (const Numbers::Array& array : few.arrays) {
    std::vector<double>& values = all[array.name];
    std::copy(array.values.begin(), array.values.end() - 1, values.begin());
    values.back() = array.values.back();
  }
}

Scatter take_stock(const Beliefs& beliefs, Side side, const Moments& deviations,
                   const RowLengths& lengths, std::span<const double> curvature) {
  const std::size_t size = curvature.size();
  Scatter scatter{.matrix = deviations.products, .log_variances = std::vector<double>(size)};
  double ratings = 0;
  for (const LengthClass& rows : lengths) {
    scatter.rows += rows.rows;
    ratings += rows.ratings;
  }

  const double noise_precision = beliefs.noise_precision();
  // The mean has a prior of its own at zero, with the weight of one row.
  const std::span mean = beliefs.mean(side);
  for (std::size_t d = 0; d < size; ++d) mean[d] = deviations.sums[d] / (scatter.rows + 1);
  for (std::size_t d = 0; d < size; ++d) {
    const double precision = beliefs.precision(side)[d];
    double over_ratings = 0;
    for (const LengthClass& rows : lengths) {
      const double variance = 1 / (precision + noise_precision * rows.mean() * curvature[d]);
      over_ratings += rows.ratings * variance;
      scatter.matrix[d * size + d] += rows.rows * variance;
      scatter.log_variances[d] += rows.rows * std::log(variance);
    }
    beliefs.variance(side)[d] = over_ratings / ratings;
    for (std::size_t e = 0; e < size; ++e) {
      double& element = scatter.matrix[d * size + e];
      element = (element - deviations.sums[d] * mean[e]) / scatter.rows;
    }
  }
  return scatter;
}

Rotation decorrelate(const Beliefs& beliefs, const PerSide<Scatter>& scatters) {
  using Eigen::MatrixXd;
  using Eigen::VectorXd;
  round_alike_on_every_node();
  const auto k = std::ssize(beliefs.mean(Side::users)) - 1;
  const auto of_factors = [&](Side side) -> MatrixXd {
    MatrixXd matrix = MatrixXd::Map(scatters[side].matrix.data(), k + 1, k + 1).topLeftCorner(k, k);
    matrix.diagonal() *= 1 + 1e-5;  // The moments were summed in floats.
    return matrix;
  };

  // With the users' scatter L Lᵀ, and the items' C, let Lᵀ C L = Q S Qᵀ. Then the users times
  // L⁻ᵀ Q S^¼ and the items times L Q S^−¼ both have the scatter S^½.
  const MatrixXd root = of_factors(Side::users).llt().matrixL();
  const Eigen::SelfAdjointEigenSolver<MatrixXd> eigen(root.transpose() * of_factors(Side::items) *
                                                      root);
  const MatrixXd axes = eigen.eigenvectors().rowwise().reverse();
  const VectorXd scatter =
      eigen.eigenvalues().reverse().cwiseMax(1e-14 * eigen.eigenvalues().maxCoeff()).cwiseSqrt();
  const PerSide<MatrixXd> maps{root.transpose().triangularView<Eigen::Upper>().solve(axes) *
                                   scatter.cwiseSqrt().asDiagonal(),
                               root * axes * scatter.cwiseSqrt().cwiseInverse().asDiagonal()};

  Rotation rotation;
  for (const Side side : both_sides) {
    const MatrixXd transposed = maps[side].transpose();
    const auto restate = [&](std::span<double> numbers, const MatrixXd& map) {
      VectorXd::Map(numbers.data(), k) = (map * VectorXd::Map(numbers.data(), k)).eval();
    };
    restate(beliefs.mean(side), transposed);
    restate(beliefs.variance(side), transposed.cwiseAbs2());
    VectorXd::Map(beliefs.precision(side).data(), k) = scatter.cwiseInverse();
    beliefs.precision(side).back() = 1 / scatters[side].diagonal(k);
    rotation[side].assign(transposed.data(), transposed.data() + transposed.size());
  }
  return rotation;
}

}  // namespace rankfold::als
