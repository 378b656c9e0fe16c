#include "models/common/rated_prior.hpp"

#include <cmath>
#include <numeric>

#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

using OwnRow = Engine::OwnRow;

/// The second extra of a working table, which multiply_transposed() uses.
constexpr std::size_t spare = 1;

/// Row i of y = a · (row i of x), over the vector and the bias.
void scale_rows(float a, const FactorTable& x, FactorTable& y, std::size_t i) {
  kernels::scale(a, x.vector(i), y.vector(i), y.stride());
  y.extras(i)[0] = a * x.extras(i)[0];
}

/// Row i of y = a · (row i of x) + b · (row i of y), over the vector and the bias.
void mix_rows(float a, const FactorTable& x, float b, FactorTable& y, std::size_t i) {
  kernels::mix(a, x.vector(i), b, y.vector(i), y.stride());
  y.extras(i)[0] = a * x.extras(i)[0] + b * y.extras(i)[0];
}

/// The same with b = 1 and an a for each column.
void add_scaled(std::span<const float> a, const FactorTable& x, FactorTable& y, std::size_t i) {
  const float* from = x.vector(i);
  float* to = y.vector(i);
  for (std::size_t f = 0; f + 1 < a.size(); ++f) to[f] += a[f] * from[f];
  y.extras(i)[0] += a.back() * x.extras(i)[0];
}

std::vector<float> ratios(std::span<const double> numerators,
                          std::span<const double> denominators) {
  std::vector<float> result(numerators.size());
  for (std::size_t f = 0; f < result.size(); ++f) {
    result[f] = denominators[f] > 0 ? static_cast<float>(numerators[f] / denominators[f]) : 0;
  }
  return result;
}

}  // namespace

HalfSweepCost RatedPrior::products(std::size_t k, Side side, double times) {
  return {side, working_shape(k), NeighbourSum::hop_bytes(working_shape(k)), times};
}

RatedPrior::RatedPrior(Engine& engine, Side side, Factors& weights)
    : engine_(engine),
      side_(side),
      weights_(weights),
      shifts_(engine.make_factors(side, working_shape(k_))),
      by_row_(engine.make_factors(side, working_shape(k_))) {
  multiply(weights_, shifts_);
}

void RatedPrior::multiply(const Factors& by_neighbour, Factors& out) {
  engine_.half_sweep(side_, by_neighbour, out, solvers_of<NeighbourSum>(RowShape{k_, 1}));
  engine_.for_each_row(side_, [&](const OwnRow& row) {
    if (row.ratings > 0)
      scale_rows(1 / std::sqrt(static_cast<float>(row.ratings)), out, out, row.local);
  });
}

/// It uses up `by_row`, and leaves the diagonal of FᵀF in the spare extra of `out`.
void RatedPrior::multiply_transposed(Factors& by_row, Factors& out) {
  engine_.for_each_row(side_, [&](const OwnRow& row) {
    const float share = 1 / static_cast<float>(std::max(row.ratings, Count{1}));
    scale_rows(std::sqrt(share), by_row, by_row, row.local);
    by_row.extras(row.local)[spare] = share;
  });
  engine_.half_sweep(other(side_), by_row, out, solvers_of<NeighbourSum>(out.shape()));
}

Factors& RatedPrior::deviations(const Factors& rows, std::span<const double> mean) {
  FactorTable centre({k_, 1}, 1);
  if (!mean.empty()) {
    std::copy_n(mean.begin(), k_, centre.vector(0));
    centre.extras(0)[0] = static_cast<float>(mean.back());
  }
  engine_.for_each_row(side_, [&](const OwnRow& row) {
    by_row_.extras(row.local)[0] = rows.extras(row.local)[0] - centre.extras(0)[0];
    std::transform(rows.vector(row.local), rows.vector(row.local + 1), centre.vector(0),
                   by_row_.vector(row.local), std::minus());
    mix_rows(-1, shifts_, 1, by_row_, row.local);
  });
  return by_row_;
}

void RatedPrior::regress(float lambda, Effort effort,
                         const std::function<void(Factors&)>& add_to_right) {
  Factors residual = engine_.make_factors(other(side_), working_shape(k_));
  multiply_transposed(by_row_, residual);
  if (add_to_right) add_to_right(residual);
  engine_.for_each_row(other(side_), [&](const OwnRow& row) {
    mix_rows(-lambda, weights_, 1, residual, row.local);
  });
  solve(residual, lambda, effort);
}

/// Conjugate gradients on all k + 1 columns at once, preconditioned by the diagonal.
void RatedPrior::solve(Factors& residual, float lambda, Effort effort) {
  const Side features = other(side_);
  Factors direction;
  std::vector<double> previous;
  double first_total = 0;
  for (int step = 1;; ++step) {
    Factors work = engine_.make_factors(features, working_shape(k_));
    engine_.for_each_row(features, [&](const OwnRow& row) {
      scale_rows(1 / (residual.extras(row.local)[spare] + lambda), residual, work, row.local);
    });
    const std::vector<double> sizes = engine_.column_products(residual, work);
    const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
    if (step == 1) first_total = total;
    if (total <= effort.share * first_total) return;

    // d = z + β d
    if (step > 1) {
      const std::vector<float> betas = ratios(sizes, previous);
      engine_.for_each_row(
          features, [&](const OwnRow& row) { add_scaled(betas, direction, work, row.local); });
    }
    previous = sizes;
    std::swap(direction, work);

    // B += α d, with α = rᵀz / (|F d|² + λ |d|²)
    multiply(direction, by_row_);
    std::vector<double> curvatures = engine_.column_products(by_row_, by_row_);
    const std::vector<double> lengths = engine_.column_products(direction, direction);
    for (std::size_t f = 0; f <= k_; ++f) curvatures[f] += lambda * lengths[f];
    std::vector<float> alphas = ratios(sizes, curvatures);
    engine_.for_each_row(
        features, [&](const OwnRow& row) { add_scaled(alphas, direction, weights_, row.local); });
    engine_.for_each_row(
        side_, [&](const OwnRow& row) { add_scaled(alphas, by_row_, shifts_, row.local); });
    if (step == effort.steps) return;

    // r −= α (FᵀF d + λ d)
    if (step == 1) work = engine_.make_factors(features, working_shape(k_));
    multiply_transposed(by_row_, work);
    std::ranges::transform(alphas, alphas.begin(), std::negate());
    engine_.for_each_row(features, [&](const OwnRow& row) {
      mix_rows(lambda, direction, 1, work, row.local);
      add_scaled(alphas, work, residual, row.local);
    });
  }
}

}  // namespace rankfold
