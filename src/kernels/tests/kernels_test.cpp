// Every kernel on every instruction set of this machine, against Eigen in double precision.

#include <gtest/gtest.h>

#include <Eigen/Cholesky>
#include <numbers>

#include "core/buffer.hpp"
#include "core/random.hpp"
#include "kernels/eigensystem.hpp"
#include "kernels/hinge.hpp"
#include "kernels/instruction_set.hpp"
#include "kernels/matrix.hpp"
#include "kernels/normal.hpp"

namespace rankfold::kernels {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::array<std::size_t, 16> factor_counts{1,  2,  7,  8,  15,  16,  17,  32,
                                                    33, 64, 65, 96, 100, 128, 130, 512};

class Kernels : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { use_instruction_set(GetParam()); }

  /// Values in (low, high), padded with `padding`.
  Buffer<float> draw(std::size_t count, float low = -1, float high = 1, float padding = 0) {
    Buffer<float> values(padded(count));
    std::ranges::fill(values, padding);
    for (std::size_t i = 0; i < count; ++i)
      values[i] = low + (high - low) * static_cast<float>(random.uniform());
    return values;
  }

  /// Gathered rows, and the same as a matrix.
  struct Rows {
    Buffer<float> table;
    std::vector<RowNumber> index;
    MatrixXd matrix;
    Gathered gathered;
  };

  Rows draw_rows(std::size_t count, std::size_t k) {
    const std::size_t lookahead = random.below(80);
    Rows rows{Buffer<float>(200 * padded(k)),
              std::vector<RowNumber>(count + lookahead),
              MatrixXd(count, k),
              {}};
    for (std::size_t row = 0; row < 200; ++row)
      std::ranges::copy(draw(k), &rows.table[row * padded(k)]);
    for (RowNumber& row : rows.index) row = random.below(200);
    rows.gathered = {rows.table.data(), padded(k), std::span(rows.index).first(count), lookahead};
    for (Index j = 0; j < rows.matrix.rows(); ++j)
      rows.matrix.row(j) = wide(rows.gathered.row(j), k);
    return rows;
  }

  static VectorXd wide(const float* values, std::size_t count) {
    return Eigen::VectorXf::Map(values, static_cast<Index>(count)).cast<double>();
  }

  static void expect_close(const float* values, const VectorXd& expected, double tolerance = 1e-5) {
    EXPECT_LE((wide(values, expected.size()) - expected).norm(), tolerance * (1 + expected.norm()));
  }

  Random random{{.seed = 1}};
};

TEST_P(Kernels, PassesOverRows) {
  for (const std::size_t k : factor_counts) {
    for (const std::size_t n : {1, 5, 16, 75, 1023, 1024}) {
      SCOPED_TRACE(testing::Message() << "k " << k << ", n " << n);
      const Rows rows = draw_rows(n, k);
      const auto x = draw(k);
      const auto weights = draw(n, 0, 2, NAN);
      const auto targets = draw(n, -1, 1, NAN);
      const VectorXd t = wide(targets.data(), n);
      const VectorXd products = rows.matrix * wide(x.data(), k);
      Buffer<float> out(padded(n));
      dots(rows.gathered, x.data(), out.data());
      expect_close(out.data(), products);
      LaneSum total;
      add_terms(targets.data(), n, total);
      EXPECT_NEAR(total_of(total), t.sum(), 1e-4);

      Buffer<float> sum = x;
      add_combination(rows.gathered, targets.data(), sum.data());
      expect_close(sum.data(), wide(x.data(), k) + rows.matrix.transpose() * t);

      const VectorXd scores = products.array() + 0.25;
      const VectorXd residuals = t - wide(weights.data(), n).cwiseProduct(scores);
      sum = Buffer<float>(padded(k));
      float residual_sum = 0;
      LaneSum objective;
      add_residuals(rows.gathered, {weights.data(), targets.data(), targets.data()}, x.data(),
                    0.25F, {sum.data(), &residual_sum, &objective});
      expect_close(sum.data(), rows.matrix.transpose() * residuals);
      EXPECT_NEAR(residual_sum, residuals.sum(), 1e-3);
      EXPECT_NEAR(total_of(objective), t.sum() - scores.dot(t + residuals),
                  1e-5 * (10 + scores.squaredNorm()));
    }
  }
}

TEST_P(Kernels, HalvedRowsCountAsTheRoundedOnes) {
  for (const std::size_t k : factor_counts) {
    SCOPED_TRACE(testing::Message() << "k " << k);
    const std::size_t stride = padded(k);
    if (halved(stride) == stride) continue;
    Rows rows = draw_rows(75, k);
    Buffer<float> halves(200 * halved(stride));
    halve(rows.table.data(), 200, stride, halves.data());
    for (float& value : rows.table) {
      int exponent = 0;
      const float fraction = std::frexp(value, &exponent);
      value = std::ldexp(std::round(fraction * 256), exponent - 8);
    }
    const auto x = draw(k);
    const auto targets = draw(75);
    const auto extras = draw(400);
    const auto sums_over = [&](const Gathered& gathered) {
      Buffer<float> sums(2 * stride + 4);
      float* others = &sums[2 * stride];
      LaneSum objective;
      add_rows(gathered, sums.data(), {extras.data(), 2, {others, 2}});
      add_residuals(gathered, {.targets = targets.data()}, x.data(), 1,
                    {&sums[stride], others + 2, &objective});
      others[3] = total_of(objective);
      return std::vector(sums.begin(), sums.end());
    };
    const std::vector<float> whole = sums_over(rows.gathered);
    EXPECT_EQ(sums_over({.table = halves.data(),
                         .stride = halved(stride),
                         .index = rows.gathered.index,
                         .width = stride}),
              whole);
    VectorXd total = VectorXd::Zero(Index(k));
    VectorXd extra_totals = VectorXd::Zero(2);
    for (const std::size_t row : rows.gathered.index) {
      total += wide(&rows.table[row * stride], k);
      extra_totals += wide(&extras[2 * row], 2);
    }
    expect_close(whole.data(), total);
    expect_close(&whole[2 * stride], extra_totals);
  }
}

TEST_P(Kernels, LinearMap) {
  for (const std::size_t k : factor_counts) {
    SCOPED_TRACE(testing::Message() << "k " << k);
    LinearMap map(k);
    MatrixXd matrix(k, k);
    for (std::size_t i = 0; i < k * k; ++i)
      matrix(Index(i / k), Index(i % k)) = map(i / k, i % k) = draw(1)[0];
    Buffer<float> space(map.workspace());
    const Rows rows = draw_rows(0, k);
    const std::size_t count = 1 + random.below(LinearMap::most_rows);
    Buffer<float> mapped = rows.table;
    map.apply(mapped.data(), count, space.data());
    for (std::size_t i = 0; i <= count; ++i) {
      const VectorXd before = wide(&rows.table[i * padded(k)], k);
      expect_close(&mapped[i * padded(k)], i < count ? matrix.transpose() * before : before);
    }
    Buffer<float> alone = rows.table;
    map.apply(alone.data(), 1, space.data());
    EXPECT_TRUE(std::equal(alone.data(), alone.data() + padded(k), mapped.data()));
  }
}

TEST_P(Kernels, EigensystemOfAnyRankAndScale) {
  for (const std::size_t k : {1, 2, 3, 16, 33, 130}) {
    for (const std::size_t n : {0, 2, 200}) {
      SCOPED_TRACE(testing::Message() << "k " << k << ", n " << n);
      const MatrixXd rows = draw_rows(n, k).matrix;
      const MatrixXd gram = std::pow(10, 60 * random.uniform() - 30) * rows.transpose() * rows;
      Eigensystem found = eigensystem_of({gram.data(), k * k}, k, k);
      const MatrixXd vectors = MatrixXd::NullaryExpr(
          Index(k), Index(k), [&](Index i, Index j) { return double{found.vectors(i, j)}; });
      const VectorXd values = VectorXd::Map(found.values.data(), Index(k));
      EXPECT_TRUE(std::ranges::is_sorted(found.values, std::greater()));
      EXPECT_TRUE((vectors.transpose() * vectors).isIdentity(1e-5));
      EXPECT_LE((gram * vectors - vectors * values.asDiagonal()).norm(), 1e-5 * gram.norm());
    }
  }
  EXPECT_TRUE(
      std::isnan(eigensystem_of(std::vector{1.0, HUGE_VAL, HUGE_VAL, 1.0}, 2, 2).values[0]));
}

TEST_P(Kernels, GramAndCholesky) {
  for (const std::size_t k : factor_counts) {
    for (const std::size_t n : {3, 150}) {
      SCOPED_TRACE(testing::Message() << "k " << k << ", n " << n);
      const Rows rows = draw_rows(n, k);
      const auto weights = draw(n, 0, 2, NAN);
      const auto targets = draw(n, -1, 1, NAN);
      const bool has_weights = (k + n) % 2 == 0;
      const VectorXd w = has_weights ? wide(weights.data(), n) : VectorXd::Ones(rows.matrix.rows());
      Buffer<float> values(padded(k) * padded(k));
      Buffer<float> workspace(gram_workspace(k));
      std::vector vectors(5, Buffer<float>(padded(k)));
      const Square matrix{values.data(), k};
      std::ranges::fill(values, 9);
      clear(matrix);
      Buffer<float> wrapped(wrapped_size(k));
      const GramSums sums{matrix, wrapped.data(), vectors[0].data(), vectors[1].data()};
      add_gram(rows.gathered, {has_weights ? weights.data() : nullptr, targets.data()}, sums,
               workspace.data());
      unwrap_gram(sums);
      const VectorXd right = rows.matrix.transpose() * wide(targets.data(), n);
      expect_close(vectors[0].data(), right);
      expect_close(vectors[1].data(), rows.matrix.transpose() * w);

      const auto v = draw(k, -0.04F, 0.04F);
      add_outer(matrix, -1, v.data());
      MatrixXd system = rows.matrix.transpose() * w.asDiagonal() * rows.matrix -
                        wide(v.data(), k) * wide(v.data(), k).transpose();
      system.diagonal().array() += 2;
      for (std::size_t i = 0; i < k; ++i) matrix(i, i) += 2;
      ASSERT_TRUE(cholesky(matrix, vectors[2].data()));
      solve_lower(matrix, vectors[2].data(), vectors[0].data(), vectors[3].data());
      solve_upper(matrix, vectors[2].data(), vectors[3].data(), vectors[4].data());
      expect_close(vectors[4].data(), system.llt().solve(right), 1e-4);
      EXPECT_TRUE(
          std::all_of(vectors[4].begin() + k, vectors[4].end(), [](float x) { return x == 0; }));
    }
  }
}

TEST_P(Kernels, CholeskyNoticesABadPivotAnywhere) {
  constexpr std::size_t k = 21;
  for (std::size_t bad = 0; bad < k; ++bad) {
    Buffer<float> values(padded(k) * padded(k));
    Buffer<float> inverses(padded(k));
    const Square matrix{values.data(), k};
    for (std::size_t i = 0; i < k; ++i) matrix(i, i) = i == bad ? -static_cast<float>(bad % 2) : 1;
    EXPECT_FALSE(cholesky(matrix, inverses.data())) << bad;
  }
}

TEST_P(Kernels, ScoresATile) {
  constexpr Index k = 13;
  const auto left = draw(k * left_tile);
  const auto right = draw(k * right_tile);
  Buffer<float> out(left_tile * right_tile);
  multiply(left.data(), left_tile, right.data(), k, out.data());
  const MatrixXd expected = wide(right.data(), right.size()).reshaped(right_tile, k) *
                            wide(left.data(), left.size()).reshaped(left_tile, k).transpose();
  expect_close(out.data(), expected.reshaped());
  for (std::size_t from = 0; from <= right_tile; ++from) {
    const float* first =
        std::find_if(&out[from], &out[right_tile], [](float score) { return score >= 2; });
    EXPECT_EQ(find_at_least(out.data(), from, 2), first - out.data());
  }
}

TEST_P(Kernels, HingeDerivativesMatchFiniteDifferences) {
  constexpr std::size_t n = 45;
  const auto labels = draw(n, -2, 2);
  const auto changes = draw(n);
  auto scores = draw(n, -2, 2);
  const auto term = [&](std::size_t j, double score) {
    const double z = labels[j] > 0 ? score : -score;
    return std::abs(labels[j]) * (z >= 1 ? 0 : z > 0 ? (1 - z) * (1 - z) / 2 : 0.5 - z);
  };
  const auto total = [&](double step) {
    double sum = 0;
    for (std::size_t j = 0; j < n; ++j) sum += term(j, scores[j] + step * changes[j]);
    return sum;
  };
  constexpr double h = 1e-4;
  const HingeTerms terms{labels.data(), scores.data(), padded(n)};
  LineSums line;
  add_hinge_line(terms, changes.data(), 0.5F, line);
  const LinePoint point = line.total();
  EXPECT_NEAR(point.value, total(0.5), 1e-4);
  EXPECT_NEAR(point.slope, (total(0.5 + h) - total(0.5 - h)) / (2 * h), 1e-4);
  EXPECT_NEAR(point.curvature, (total(0.5 + h) - 2 * total(0.5) + total(0.5 - h)) / (h * h), 1e-3);
  Buffer<float> slopes(padded(n));
  LaneSum sum;
  hinge_slopes(terms, slopes.data(), &sum);
  EXPECT_NEAR(total_of(sum), wide(slopes.data(), n).sum(), 1e-4);
  for (std::size_t j = 0; j < n; ++j)
    EXPECT_NEAR(slopes[j], (term(j, scores[j] + h) - term(j, scores[j] - h)) / (2 * h), 1e-4);
}

double cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
double density(double x) { return std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi); }

TEST_P(Kernels, NormalDistributionKeepsItsAccuracyInTheTail) {
  const auto points = draw(1000, -10, 3);
  Buffer<float> values = points;
  normal_cdf(values.data(), 1000);
  for (std::size_t j = 0; j < 1000; ++j) EXPECT_NEAR(values[j] / cdf(points[j]), 1, 3e-5);
  normal_quantile(values.data(), 1000);
  for (std::size_t j = 0; j < 1000; ++j) EXPECT_NEAR(values[j], points[j], 1e-4);
}

TEST_P(Kernels, TruncatedNormalsHaveTheKnownMoments) {
  constexpr std::size_t n = 40000;
  for (const auto& [a, b] :
       {std::pair{-1.0F, 0.5F}, {2, 2.1F}, {6, unbounded}, {-unbounded, -3}, {-unbounded, 4}}) {
    const auto lower = draw(n, a, a);
    const auto upper = draw(n, b, b);
    const double mass = a > 0 ? cdf(-a) - cdf(-b) : cdf(b) - cdf(a);
    const double mean = (density(a) - density(b)) / mass;
    const double variance = 1 + (a * density(a) - b * density(b)) / mass - mean * mean;
    Buffer<float> draws(n);
    log_normal_mass(lower.data(), upper.data(), 1, draws.data());
    EXPECT_NEAR(draws[0], std::log(mass), 1e-4);

    random.fill_uniform(draws);
    truncated_normal(lower.data(), upper.data(), n, draws.data());
    const VectorXd values = wide(draws.data(), n);
    EXPECT_TRUE(values.minCoeff() >= a && values.maxCoeff() <= b);
    EXPECT_NEAR(values.mean(), mean, 4 * std::sqrt(variance / n));
    EXPECT_NEAR((values.array() - mean).square().mean(), variance, 0.05 * variance);
  }
}

INSTANTIATE_TEST_SUITE_P(InstructionSets, Kernels, testing::ValuesIn(instruction_sets()),
                         [](const auto& test) { return test.param; });

TEST(InstructionSets, TheChoiceTakesEffect) {
  // Each width adds in its own order, so among many sums some round differently.
  Buffer<float> x(4096);
  Random({}).fill_uniform(x);
  std::set<std::vector<float>> results;
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name);
    std::vector<float> sums;
    for (std::size_t size = 16; size <= x.size(); size += 16)
      sums.push_back(dot(x.data(), x.data(), size));
    results.insert(sums);
  }
  EXPECT_EQ(results.size(), instruction_sets().size());
}

}  // namespace
}  // namespace rankfold::kernels
