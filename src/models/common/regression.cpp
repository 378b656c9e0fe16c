#include "models/common/regression.hpp"

#include <numeric>

#include "solvers/point.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

using OwnRow = Engine::OwnRow;

/// Row i of y += a ⊙ (row i of x).
void add_scaled(const Point& a, const FactorTable& x, FactorTable& y, std::size_t i) {
  kernels::add_column_products({x.vector(i), a.vector(), nullptr}, 1, y.stride(), y.vector(i));
  y.bias(i) += a.bias() * x.bias(i);
}

Point ratios(double sign, std::vector<double> numerators, std::span<const double> denominators) {
  for (std::size_t f = 0; f < numerators.size(); ++f)
    numerators[f] = denominators[f] > 0 ? sign * numerators[f] / denominators[f] : 0;
  return Point(numerators);
}

/// Of the factors and of the bias.
std::pair<float, float> ridges_of(const Regression::Ridges& ridges, std::size_t i) {
  if (ridges.of_factors == nullptr) return {ridges.common, ridges.common};
  return {ridges.of_factors->weight(i), ridges.of_bias->weight(i)};
}

}  // namespace

Regression::Regression(Design design, Factors& its_weights)
    : weights(its_weights),
      fitted(design.engine.make_factors(design.side, working_shape(weights.shape().k))),
      by_row(design.engine.make_factors(design.side, fitted.shape())),
      design_(std::move(design)) {}

void Regression::multiply(const Factors& x, Factors& out, bool is_scaled) {
  design_.halving.half_sweep(engine_, design_.side, x, out,
                             solvers_of<NeighbourSum>(RowShape{k_, 1}, design_.has_values));
  engine_.for_each_row(design_.side, [&](const OwnRow& row) {
    if (row.ratings == 0) {
      scale_row(0, out, out, row.local);
    } else if (is_scaled) {
      scale_row(design_.scale(row), out, out, row.local);
    }
  });
}

Factors Regression::correlate() {
  engine_.for_each_row(design_.side, [&](const OwnRow& row) {
    const float scale = design_.scale(row);
    scale_row(scale, by_row, by_row, row.local);
    by_row.extras(row.local)[spare] = scale * scale;
  });
  Factors out = engine_.make_factors(features_, working_shape(k_));
  design_.halving.half_sweep(engine_, features_, by_row, out,
                             solvers_of<NeighbourSum>(out.shape(), design_.has_values));
  return out;
}

void Regression::add_penalty(float a, const Ridges& ridges, const Factors& x, Factors& y) const {
  engine_.for_each_row(features_, [&](const OwnRow& row) {
    const auto [of_factors, of_bias] = ridges_of(ridges, row.local);
    kernels::mix(a * of_factors, x.vector(row.local), 1, y.vector(row.local), y.stride());
    y.bias(row.local) += a * of_bias * x.bias(row.local);
  });
}

/// |F d|² + dᵀΛ d for each column, with F d in `by_row`.
std::vector<double> Regression::curvatures_along(const Factors& d, const Ridges& ridges) const {
  std::vector<ColumnProduct> products{{&by_row, &by_row}, {&d, &d, ridges.of_factors}};
  if (ridges.of_bias != nullptr) products.push_back({&d, &d, ridges.of_bias});
  std::vector<std::vector<double>> sums = engine_.column_products(products);
  sums[1].back() = sums.back().back();
  const double ridge = ridges.of_bias != nullptr ? 1 : ridges.common;
  for (std::size_t f = 0; f <= k_; ++f) sums[0][f] += sums[1][f] * ridge;
  return sums[0];
}

/// Conjugate gradients on all k + 1 columns at once, preconditioned by the diagonal.
void Regression::solve(Factors correlations, const Ridges& ridges, Effort effort) {
  Factors& residual = correlations;
  add_penalty(-1, ridges, weights, residual);
  Factors direction;
  std::vector<double> previous;
  double first_total = 0;
  for (int step = 1;; ++step) {
    Factors work = engine_.make_factors(features_, working_shape(k_));
    engine_.for_each_row(features_, [&](const OwnRow& row) {
      const auto [of_factors, of_bias] = ridges_of(ridges, row.local);
      const float* extras = residual.extras(row.local);
      scale_row(1 / (extras[spare] + of_factors), residual, work, row.local);
      work.bias(row.local) = extras[bias_column] / (extras[spare] + of_bias);
    });
    const std::vector<double> sizes = engine_.column_products(residual, work);
    const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
    if (step == 1) first_total = total;
    if (total <= effort.share * first_total) return;

    // d = z + β d
    if (step > 1) {
      const Point betas = ratios(1, sizes, previous);
      engine_.for_each_row(
          features_, [&](const OwnRow& row) { add_scaled(betas, direction, work, row.local); });
    }
    previous = sizes;
    direction = std::move(work);

    // B += α d, with α = rᵀz / (|F d|² + dᵀΛ d)
    multiply(direction, by_row);
    const std::vector<double> curvatures = curvatures_along(direction, ridges);
    const Point alphas = ratios(effort.overshoot, sizes, curvatures);
    engine_.for_each_row(
        features_, [&](const OwnRow& row) { add_scaled(alphas, direction, weights, row.local); });
    engine_.for_each_row(design_.side,
                         [&](const OwnRow& row) { add_scaled(alphas, by_row, fitted, row.local); });
    if (step == effort.steps) return;

    // r −= α (FᵀF d + Λ d)
    Factors change = correlate();
    add_penalty(1, ridges, direction, change);
    const Point backwards = ratios(-1, sizes, curvatures);
    engine_.for_each_row(
        features_, [&](const OwnRow& row) { add_scaled(backwards, change, residual, row.local); });
  }
}

}  // namespace rankfold
