// Each fast solver against its reference, on random rows.

#include <gtest/gtest.h>

#include <numeric>

#include "core/random.hpp"
#include "solvers/conjugate_gradients.hpp"
#include "solvers/exact_least_squares.hpp"
#include "solvers/fused_solver.hpp"
#include "solvers/hinge.hpp"
#include "solvers/tests/hinge_reference.hpp"
#include "solvers/tests/least_squares_reference.hpp"

namespace rankfold {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// A row with ratings from 1 to 4, each of a neighbour of its own.
class RandomRow {
 public:
  RandomRow(std::uint64_t seed, Index ratings, Index factors, Index extras)
      : n(ratings),
        k(factors),
        table_({std::size_t(k), 1}, n),
        own_({std::size_t(k), std::size_t(extras) + 1}, 1),
        index_(n) {
    Random random({.seed = seed});
    const auto draw = [&] { return static_cast<float>(random.normal() / 3); };
    values_.floats = Buffer<float>(n);
    for (Index j = 0; j < n; ++j) {
      std::generate_n(table_.vector(j), k, draw);
      table_.extras(j)[0] = draw();
      values_.floats[j] = static_cast<float>(1 + random.below(4));
    }
    std::iota(index_.begin(), index_.end(), 0);
    std::generate_n(own_.vector(0), k, draw);
    std::generate_n(own_.extras(0), extras, draw);
  }

  [[nodiscard]] MatrixXd neighbours() const {
    return Eigen::MatrixXf::Map(table_.vector(0), Index(table_.stride()), n)
        .topRows(k)
        .transpose()
        .cast<double>();
  }
  [[nodiscard]] VectorXd neighbour_biases() const {
    return Eigen::VectorXf::Map(table_.extras(0), n).cast<double>();
  }
  [[nodiscard]] VectorXd ratings() const {
    return Eigen::VectorXf::Map(values_.floats.data(), n).cast<double>();
  }

  /// The vector, and then so many extras.
  [[nodiscard]] VectorXd point(Index extras) const {
    VectorXd x(k + extras);
    std::copy_n(own_.extras(0), extras, std::copy_n(own_.vector(0), k, x.data()));
    return x;
  }

  /// Returns the objective that the solver reports.
  double solve(const SolverFactory& solvers) {
    const RowLoss loss = FusedSolver(solvers).solve(
        {0, 0, Count(n), own_.vector(0), own_.extras(0)}, {values_, {0, Count(n)}, table_, index_});
    return loss.data + loss.penalty;
  }

  const Index n;
  const Index k;

 private:
  FactorTable table_;
  FactorTable own_;
  std::vector<RowNumber> index_;
  RatingValues values_;
};

void expect_close(const VectorXd& x, const VectorXd& expected, double tolerance) {
  EXPECT_LE((x - expected).norm(), tolerance * (0.1 + expected.norm()));
}

/// A problem for a random row, both as the solvers and as their references take it.
struct LeastSquaresCase {
  RandomRow row;
  Index size;  ///< Of a point.
  LeastSquaresProblem problem;
  FactorTable shift;
  VectorXd weights;
  VectorXd ridges;
  VectorXd spread;
  VectorXd curvature;
  VectorXd centre;

  /// Picks have weights and no bias, and other ratings have weights in every second case.
  LeastSquaresCase(std::uint64_t seed, Index n, Index k, bool are_picks)
      : row(seed, n, k, are_picks ? 0 : 1),
        size(are_picks ? k : k + 1),
        problem{.k = std::size_t(k), .has_bias = !are_picks},
        shift({std::size_t(k), 1}, 1),
        weights(VectorXd::Ones(n)) {
    const auto read = [](const RowBlock& ratings, float* out) { ratings.read_ratings(out); };
    problem.targets = read;
    if (are_picks || seed % 4 == 1) {
      problem.weights = read;
      weights = row.ratings();
    }
    if (are_picks) {
      problem.form = LeastSquaresProblem::Form::picks;
      problem.targets = [](const RowBlock& ratings, float* out) {
        std::fill_n(out, ratings.block.size(), 1);
      };
    }

    Random random({.seed = seed + 100});
    const auto fill = [&](Point& point, double scale) -> VectorXd {
      VectorXd values = VectorXd::NullaryExpr(k + 1, [&] { return scale * random.uniform(); });
      point = Point(std::span(values.data(), values.size()));
      return values.head(size);
    };
    Charges& charges = problem.charges;
    charges.ridge = {0.5, Weighting::sqrt};
    ridges = fill(charges.weight, 1).array() + 0.5 * std::sqrt(n);
    spread = fill(charges.spread, 2);
    curvature = spread + double(n) * fill(charges.curvature, 0.2);
    spread += double(n) * fill(charges.doubt, 0.01);
    centre = fill(charges.mean, 0.1);
    shift.vector(0)[0] = 0.5;
    centre[0] += 0.5;
    charges.shifts = {&shift};
  }

  /// With only the first `sample` ratings, each standing for several, and a further matrix.
  [[nodiscard]] reference::LeastSquares dense(Index sample, const MatrixXd& gram = {}) const {
    MatrixXd neighbours = MatrixXd::Ones(row.n, size);
    neighbours.leftCols(row.k) = row.neighbours();
    const bool are_picks = !problem.has_bias;
    const VectorXd targets =
        are_picks ? VectorXd(weights.array() + 1) : weights.cwiseProduct(row.ratings());
    VectorXd sampled = weights * (double(row.n) / double(sample));
    sampled.tail(row.n - sample).setZero();
    MatrixXd matrix = spread.asDiagonal();
    matrix.topLeftCorner(gram.rows(), gram.cols()) += gram;
    return {neighbours, sampled, targets, are_picks ? targets.sum() : targets.dot(row.ratings()),
            matrix,     ridges,  centre};
  }

  void expect_solves(const SolverFactory& solvers, const reference::LeastSquares& system,
                     const VectorXd& expected, double objective_tolerance = 1e-4) {
    EXPECT_NEAR(row.solve(solvers), system.objective(expected),
                objective_tolerance * system.constant);
    expect_close(row.point(size - row.k), expected, 2e-4);
  }
};

/// Rows of many shapes: short ones, and up to three strands.
void for_least_squares(const std::function<void(LeastSquaresCase&)>& check) {
  std::uint64_t seed = 0;
  for (const auto& [n, k] : {std::pair{1, 5},
                             {7, 20},
                             {16, 32},
                             {37, 100},
                             {90, 1},
                             {150, 33},
                             {2500, 64},
                             {40000, 9}}) {
    for (const bool are_picks : {false, true}) {
      SCOPED_TRACE(testing::Message() << n << " ratings, k " << k << ", picks " << are_picks);
      LeastSquaresCase one(++seed, n, k, are_picks);
      check(one);
    }
  }
}

TEST(ConjugateGradients, TakesTheReferenceSteps) {
  for (const int steps : {1, 2, 3}) {
    for_least_squares([&](LeastSquaresCase& one) {
      const Index n = one.row.n;
      const Index sample =
          one.problem.weights ? n : std::min<Index>(n, ConjugateGradients::curvature_sample);
      const reference::LeastSquares whole = one.dense(n);
      one.expect_solves(
          solvers_of<ConjugateGradients>(one.problem, steps), whole,
          reference::conjugate_gradients(whole, one.ridges + one.curvature, one.dense(sample).a,
                                         one.row.point(one.size - one.row.k), steps),
          sample < n ? 0.1 : 1e-4);
    });
  }
}

TEST(ExactLeastSquares, MatchesADenseSolve) {
  for_least_squares([](LeastSquaresCase& one) {
    const Index k = one.row.k;
    const reference::LeastSquares plain = one.dense(one.row.n);
    one.expect_solves(solvers_of<ExactLeastSquares>(one.problem, false), plain,
                      reference::exact_solution(plain));

    const MatrixXd gram = MatrixXd::Constant(k, k, 0.25) + MatrixXd::Identity(k, k);
    FactorTable square({std::size_t(k), 0}, kernels::padded(k));
    for (int i = 0; i < k; ++i) std::copy_n(gram.col(i).data(), k, square.vector(i));
    one.problem.gram = square.vector(0);
    const reference::LeastSquares dense = one.dense(one.row.n, gram);
    one.expect_solves(solvers_of<ExactLeastSquares>(one.problem, false), dense,
                      reference::exact_solution(dense));
    one.expect_solves(solvers_of<ExactLeastSquares>(one.problem, true), dense,
                      reference::nonnegative_solution(dense, k));
  });
}

/// The same for hinge problems, with no bias, a shared one, or one for each plane.
template <class Check>
void for_hinges(Check check) {
  std::uint64_t seed = 0;
  for (const auto& [n, k, planes, biases] : {std::array<Index, 4>{3, 5, 1, 1},
                                             {40, 17, 1, 0},
                                             {60, 4, 3, 1},
                                             {200, 6, 3, 3},
                                             {17000, 2, 1, 1}}) {
    SCOPED_TRACE(testing::Message()
                 << n << " ratings, " << planes << " planes, " << biases << " biases");
    RandomRow row(++seed, n, k, biases);
    const auto label = [](double rating, std::size_t plane) {
      return rating > 1.5 + double(plane) ? 0.5F : -1.0F;
    };
    const auto terms = [&](const Block& block, const float* ratings, std::size_t plane,
                           float* labels, float* bases) {
      for (std::size_t j = 0; j < block.size(); ++j) {
        labels[j] = label(ratings[j], plane);
        bases[j] = block.extras(j)[0];
      }
    };
    const HingeProblem problem{std::size_t(k),         terms,
                               std::size_t(planes),    std::size_t(biases),
                               {0.5, Weighting::sqrt}, 0.5F};

    reference::Hinge dense{MatrixXd::Zero(n * planes, k + biases), Eigen::ArrayXd(n * planes),
                           row.neighbour_biases().replicate(planes, 1),
                           Eigen::ArrayXd::Constant(k + biases, 0.5 * std::sqrt(n))};
    dense.ridges.tail(biases) *= 0.5;
    const VectorXd ratings = row.ratings();
    for (Index plane = 0; plane < planes; ++plane) {
      dense.features.block(plane * n, 0, n, k) = row.neighbours();
      if (biases > 0)
        dense.features.col(k + std::min(plane, biases - 1)).segment(plane * n, n).setOnes();
      for (Index j = 0; j < n; ++j) dense.labels[plane * n + j] = label(ratings[j], plane);
    }
    check(row, problem, dense, biases);
  }
}

TEST(HingeSolver, AGradientStepIsTheReferenceStep) {
  for_hinges(
      [](RandomRow& row, const HingeProblem& problem, const reference::Hinge& dense, Index biases) {
        const VectorXd start = row.point(biases);
        const HingeSteps steps{.length = 1.0F / static_cast<float>(row.n)};
        EXPECT_NEAR(row.solve(solvers_of<HingeSolver>(problem, steps)) / dense.objective(start), 1,
                    1e-4);
        expect_close(row.point(biases), start - steps.length * dense.gradient(start), 1e-4);
      });
}

TEST(HingeSolver, AStretchedStepNeverRaisesTheObjective) {
  for_hinges(
      [](RandomRow& row, const HingeProblem& problem, const reference::Hinge& dense, Index biases) {
        for (const float stretch : {1.4F, 1.99F, 5.0F, 1.4F}) {
          const double before = dense.objective(row.point(biases));
          const HingeSteps steps{.conjugate = 1, .stretch = stretch};
          const double reported = row.solve(solvers_of<HingeSolver>(problem, steps));
          EXPECT_NEAR(reported / dense.objective(row.point(biases)), 1, 1e-4);
          EXPECT_LE(dense.objective(row.point(biases)), before * (1 + 1e-7));
        }
      });
}

TEST(StepSearch, TakesAStretchedStepOnlyIfItGains) {
  // Along (step − 1)² / 2, whose value at 2 is that at zero.
  const auto step_for = [](float stretch) {
    StepSearch search({.linear = -1, .quadratic = 1}, stretch);
    while (search.next({})) continue;
    return search.best_step();
  };
  EXPECT_FLOAT_EQ(step_for(1), 1);
  EXPECT_FLOAT_EQ(step_for(1.4F), 1.4F);
  EXPECT_FLOAT_EQ(step_for(2.5F), 1);
}

TEST(HingeSolver, DescendsToTheReferenceMinimum) {
  for_hinges(
      [](RandomRow& row, const HingeProblem& problem, const reference::Hinge& dense, Index biases) {
        for (const int steps : {1, 3, 50}) {
          const double before = dense.objective(row.point(biases));
          const double reported =
              row.solve(solvers_of<HingeSolver>(problem, HingeSteps{.conjugate = steps}));
          EXPECT_NEAR(reported / dense.objective(row.point(biases)), 1, 1e-4);
          EXPECT_LE(dense.objective(row.point(biases)), before * (1 + 1e-7));
        }
        if (row.n > 1000)
          return expect_close(dense.gradient(row.point(biases)) / row.n,
                              VectorXd::Zero(row.k + biases), 1e-3);
        expect_close(row.point(biases), dense.minimum(VectorXd::Zero(row.k + biases)), 2e-3);
      });
}

}  // namespace
}  // namespace rankfold
