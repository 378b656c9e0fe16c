#include "models/bayes/rated_prior.hpp"

#include <numeric>

#include "core/parallel.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold::bayes {
namespace {

using OwnRow = Engine::OwnRow;

/// Conjugate gradients stop when the squared residual has fallen by this much, or at the limit.
constexpr double solved_share = 1e-2;
constexpr int step_limit = 20;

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

HalfSweepCost RatedPrior::products(std::size_t k, Side side) {
  // Three lie outside the solves, and each step of either side's solve takes one.
  constexpr double usual_steps = 3;
  return {side, working_shape(k), NeighbourSum::hop_bytes(working_shape(k)), 3 + 2 * usual_steps};
}

RatedPrior::RatedPrior(Engine& engine, const Constants& constants, Side side, Factors& weights)
    : engine_(engine),
      constants_(constants),
      side_(side),
      weights_(weights),
      shifts_(engine.make_factors(side, working_shape(constants.k))),
      by_row_(engine.make_factors(side, working_shape(constants.k))) {
  multiply(weights_, shifts_);
}

void RatedPrior::multiply(const Factors& by_neighbour, Factors& out) {
  engine_.half_sweep(side_, by_neighbour, out, solvers_of<NeighbourSum>(RowShape{constants_.k, 1}));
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

RowPrior::Evidence RatedPrior::evidence(const Factors& rows) {
  engine_.for_each_row(side_, [&](const OwnRow& row) {
    scale_rows(1, rows, by_row_, row.local);
    mix_rows(-1, shifts_, 1, by_row_, row.local);
  });
  return {engine_.moments(by_row_), engine_.rows(side_), engine_.moments(weights_),
          engine_.rows(other(side_))};
}

void RatedPrior::add_noise(Side side, Factors& table, const PointMap& map, float size, Draw draw,
                           Step step) {
  const std::size_t stride = table.stride();
  PerThread<Buffer<float>> normals(stride);
  engine_.for_each_row(side, [&](const OwnRow& row) {
    Random random = constants_.random(draw, side_, step, row.number);
    float* noise = normals[row.thread].data();
    draw_normals(random, noise, constants_.k);
    kernels::scale(size, noise, noise, stride);
    map.add_product(noise, size * static_cast<float>(random.normal()),
                    {table.vector(row.local), table.extras(row.local)});
  });
}

void RatedPrior::draw(const Factors& rows, const RowPrior& prior, Step step) {
  const auto lambda = static_cast<float>(prior.weight_precision());
  const PointMap noise = prior.noise_map(constants_.has_bias);

  // The residual of the system at the previous B, from which the solver starts.
  engine_.for_each_row(side_, [&](const OwnRow& row) {
    scale_rows(1, rows, by_row_, row.local);
    mix_rows(-1, shifts_, 1, by_row_, row.local);
    float* vector = by_row_.vector(row.local);
    for (std::size_t f = 0; f < constants_.k; ++f) vector[f] -= static_cast<float>(prior.mean()[f]);
    by_row_.extras(row.local)[0] -= static_cast<float>(prior.mean().back());
  });
  add_noise(side_, by_row_, noise, 1, Draw::row_noise, step);
  Factors residual = engine_.make_factors(other(side_), working_shape(constants_.k));
  multiply_transposed(by_row_, residual);
  add_noise(other(side_), residual, noise, std::sqrt(lambda), Draw::weight_noise, step);
  engine_.for_each_row(other(side_), [&](const OwnRow& row) {
    mix_rows(-lambda, weights_, 1, residual, row.local);
  });
  solve(residual, lambda);
}

/// Conjugate gradients on all k + 1 columns at once, preconditioned by the diagonal.
void RatedPrior::solve(Factors& residual, float lambda) {
  const Side features = other(side_);
  Factors direction = engine_.make_factors(features, working_shape(constants_.k));
  Factors work = engine_.make_factors(features, working_shape(constants_.k));
  std::vector<double> previous(constants_.k + 1);
  double first_total = 0;
  for (int step = 0; step < step_limit; ++step) {
    engine_.for_each_row(features, [&](const OwnRow& row) {
      scale_rows(1 / (residual.extras(row.local)[spare] + lambda), residual, work, row.local);
    });
    const std::vector<double> sizes = engine_.column_products(residual, work);
    const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
    if (step == 0) first_total = total;
    if (total <= solved_share * first_total) break;
    const std::vector<float> betas = ratios(sizes, std::exchange(previous, sizes));
    engine_.for_each_row(features,
                         [&](const OwnRow& row) { add_scaled(betas, direction, work, row.local); });
    std::swap(direction, work);

    multiply(direction, by_row_);
    multiply_transposed(by_row_, work);
    engine_.for_each_row(
        features, [&](const OwnRow& row) { mix_rows(lambda, direction, 1, work, row.local); });
    const std::vector<float> alphas = ratios(sizes, engine_.column_products(direction, work));
    std::vector<float> negated(alphas.size());
    std::ranges::transform(alphas, negated.begin(), std::negate());
    engine_.for_each_row(features, [&](const OwnRow& row) {
      add_scaled(alphas, direction, weights_, row.local);
      add_scaled(negated, work, residual, row.local);
    });
  }
  multiply(weights_, shifts_);
}

}  // namespace rankfold::bayes
