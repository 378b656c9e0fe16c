// The Gibbs steps against moments that are known in closed form or by quadrature.

#include <gtest/gtest.h>

#include <numbers>

#include "models/bayes/row_sampler.hpp"
#include "solvers/fused_solver.hpp"

namespace rankfold::bayes {
namespace {

class Tally {
 public:
  void add(double value) {
    count_ += 1;
    sum_ += value;
    squares_ += value * value;
  }

  void expect(double mean, double variance) const {
    EXPECT_NEAR(sum_ / count_, mean, 0.04 * std::sqrt(variance));
    EXPECT_NEAR(squares_ / count_ - sum_ * sum_ / count_ / count_, variance, 0.06 * variance);
  }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

constexpr std::uint32_t draws = 30000;

void expect_gaussian_posterior(Relaxation relaxation) {
  // One factor and a bias, two neighbours, and ratings that need no standardising.
  const Constants constants({.k = 1, .has_bias = true, .parts = 1, .seed = 5},
                            {.ratings = 2, .deviation = 1, .lowest = -9, .highest = 9});
  FactorTable neighbours(constants.shape(Side::items), 2);
  const std::array<std::array<float, 3>, 2> rows{
      {{0.5F, 0.25F, 1}, {-1.5F, -0.5F, 2}}};  // Factor, bias, precision.
  for (std::size_t j = 0; j < 2; ++j) {
    neighbours.vector(j)[0] = rows.at(j)[0];
    std::copy_n(&rows.at(j)[1], 2, neighbours.extras(j));
  }
  const RatingValues values{.floats = Buffer<float>(std::vector{1.25F, -1.5F})};
  const std::array<RowNumber, 2> index{0, 1};

  // Precision: the prior [2 1; 1 3], plus 2 (a aᵀ + 2 b bᵀ) for a = (0.5, 1) and b = (−1.5, 1).
  // Right side: the prior times its mean (1, −1), plus 2 (1 · a + 2 · (−1) · b).
  constexpr double a = 11.5;
  constexpr double b = -4;
  constexpr double d = 9;
  constexpr double determinant = a * d - b * b;
  constexpr std::array right{8.0, -4.0};
  Conditions given{constants,
                   Side::users,
                   {},
                   2,
                   PointMap(std::array{2.0, 1.0, 1.0, 3.0}, 1),
                   FactorTable({1, 1}, 1)};
  given.relaxation = relaxation;
  given.prior_mean.vector(0)[0] = 1;
  given.prior_mean.bias(0) = -1;

  FusedSolver sampler(solvers_of<RowSampler>(given));
  FactorTable own(constants.shape(Side::users), 1);
  own.extras(0)[precision] = 1;
  std::array<Tally, 3> tallies;
  for (RowNumber number = 0; number < draws; ++number) {
    sampler.solve({number, 0, 2, own.vector(0), own.extras(0)},
                  {values, {0, 2}, neighbours, index});
    tallies[0].add(own.vector(0)[0]);
    tallies[1].add(own.extras(0)[bias]);
    tallies[2].add(own.vector(0)[0] + own.extras(0)[bias]);
  }
  const double factor = (d * right[0] - b * right[1]) / determinant;
  const double offset = (a * right[1] - b * right[0]) / determinant;
  tallies[0].expect(factor, d / determinant);
  tallies[1].expect(offset, a / determinant);
  tallies[2].expect(factor + offset, (a + d - 2 * b) / determinant);
}

TEST(RowSampler, DrawsFromTheGaussianPosterior) { expect_gaussian_posterior({}); }

TEST(RowSampler, OverrelaxationKeepsThePosterior) { expect_gaussian_posterior({-0.7F}); }

TEST(RowPrior, DrawsFromTheNormalWishartPosterior) {
  // Eight rows with the sum (10, 0) make the mean's centre (1, 0), and the inverse scale
  // I + [13 2; 2 4] − 10 [1 0; 0 0] = [4 2; 2 5], whose inverse is [5 −2; −2 4] / 16.
  const RowPrior::Evidence evidence{{{10, 0}, {13, 2, 2, 4}}, 8, {}, 0};
  constexpr double freedom = 10;
  Numbers numbers;
  RowPrior::declare(numbers, Side::users, 1);
  const RowPrior prior(numbers, Side::users);
  std::array<Tally, 3> tallies;
  for (std::uint32_t sweep = 0; sweep < draws; ++sweep) {
    prior.draw(evidence, true, Random({.sweep = sweep}));
    tallies[0].add(prior.precision()[0]);
    tallies[1].add(prior.precision()[1]);
    tallies[2].add(prior.mean()[0]);
  }
  tallies[0].expect(freedom * 5 / 16, 2 * freedom * 25 / 256);
  tallies[1].expect(freedom * -2 / 16, freedom * (4 + 20) / 256);
  tallies[2].expect(1, 4 / (10 * (freedom - 3)));
}

TEST(ThresholdChain, LeavesThePosteriorInvariant) {
  const std::vector<float> levels{0, 0, 1, 1, 1, 1, 2};
  const Buffer<float> scores(std::vector<float>{0.3F, -0.2F, 0, 0.6F, 0.9F, -0.4F, 0.1F});
  const Buffer<float> roots(std::vector<float>{2, 1, 1, 3, 2, 1, 1});
  const std::array shared{-0.1F, 0.2F};

  std::array<std::array<double, 3>, 2> moments{};
  for (int low = -150; low < 200; ++low) {
    for (int high = low + 1; high < 200; ++high) {
      const std::array bounds{-1e9, low / 100.0, high / 100.0, 1e9};
      const double distance =
          std::hypot(bounds[1] - shared[0], bounds[2] - shared[1]) / threshold_spread;
      double weight = std::exp(-distance * distance / 2);
      for (std::size_t j = 0; j < levels.size(); ++j) {
        const auto below = [&](double bound) {
          return std::erfc((scores[j] - bound) * roots[j] / std::numbers::sqrt2);
        };
        const auto level = static_cast<std::size_t>(levels[j]);
        weight *= below(bounds.at(level + 1)) - below(bounds.at(level));
      }
      for (std::size_t q = 0; q < 2; ++q) {
        for (int power = 0; power < 3; ++power)
          moments.at(q).at(power) += weight * std::pow(bounds.at(q + 1), power);
      }
    }
  }

  OrdinalLikelihood likelihood;
  const auto likelihoods_at = [&](const Bounds& bounds) {
    ByLevel sums{};
    likelihood.add({levels, scores.data(), roots.data()}, bounds, sums);
    return sums;
  };
  Random random({});
  Bounds bounds = bounds_of(shared);
  std::array<Tally, 2> tallies;
  for (std::uint32_t step = 0; step < 3 * draws; ++step) {
    ThresholdChain chain(bounds, 2, {2, 4, 1}, likelihoods_at(bounds));
    while (!chain.is_done()) {
      const Bounds proposed = chain.propose(random);
      chain.decide(proposed, likelihoods_at(proposed), shared, random);
    }
    bounds = chain.bounds();
    for (std::size_t q = 0; q < 2; ++q) tallies.at(q).add(bounds.at(q + 1));
  }
  for (std::size_t q = 0; q < 2; ++q) {
    const auto [mass, first, second] = moments.at(q);
    tallies.at(q).expect(first / mass, second / mass - first * first / mass / mass);
  }
}

}  // namespace
}  // namespace rankfold::bayes
