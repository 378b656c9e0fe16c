// Each fast solver against its reference, on random rows.

#include <gtest/gtest.h>

#include <numeric>

#include "core/random.hpp"
#include "solvers/conjugate_gradients.hpp"
#include "solvers/exact_least_squares.hpp"
#include "solvers/fused_solver.hpp"
#include "solvers/hinge.hpp"
#include "solvers/hinge_reference.hpp"
#include "solvers/least_squares_reference.hpp"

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

/// Calls check(row, fast problem, reference problem) for rows of many shapes, up to three strands.
template <class Check>
void for_least_squares(Check check) {
  std::uint64_t seed = 0;
  for (const auto& [n, k] :
       {std::pair{1, 5}, {7, 20}, {90, 1}, {150, 33}, {2500, 64}, {40000, 9}}) {
    for (const bool is_implicit : {false, true}) {
      SCOPED_TRACE(testing::Message() << n << " ratings, k " << k << ", implicit " << is_implicit);
      const Index biases = is_implicit ? 0 : 1;
      RandomRow row(++seed, n, k, biases);
      FactorTable gram({std::size_t(k), 0}, kernels::padded(k));
      const MatrixXd dense_gram = MatrixXd::Constant(k, k, 0.25) + MatrixXd::Identity(k, k);
      for (int i = 0; i < k; ++i) std::copy_n(dense_gram.col(i).data(), k, gram.vector(i));

      LeastSquaresProblem problem{
          .k = std::size_t(k), .penalty = {0.5, Weighting::sqrt}, .has_bias = !is_implicit};
      problem.targets = [](const RatingRun& run, const Block& block, float* targets,
                           float* constants) {
        run.read_ratings(block, targets);
        for (std::size_t j = 0; j < block.size(); ++j) constants[j] = targets[j] * targets[j];
      };
      if (is_implicit) {
        problem.weights = [](const RatingRun& run, const Block& block, float* out) {
          run.read_ratings(block, out);
        };
        problem.gram = gram.vector(0);
      }
      MatrixXd neighbours = MatrixXd::Ones(n, k + biases);
      neighbours.leftCols(k) = row.neighbours();
      check(row, problem,
            reference::LeastSquares(neighbours, is_implicit ? row.ratings() : VectorXd::Ones(n),
                                    row.ratings(), row.ratings().squaredNorm(),
                                    is_implicit ? dense_gram : MatrixXd(), 0.5 * std::sqrt(n)));
    }
  }
}

void expect_solves(RandomRow& row, const SolverFactory& solvers,
                   const reference::LeastSquares& dense, const VectorXd& expected) {
  EXPECT_NEAR(row.solve(solvers), dense.objective(expected), 1e-4 * dense.constant);
  expect_close(row.point(expected.size() - row.k), expected, 2e-4);
}

TEST(ConjugateGradients, TakesTheReferenceSteps) {
  for (const int steps : {1, 2, 3}) {
    for_least_squares([&](RandomRow& row, const LeastSquaresProblem& problem,
                          const reference::LeastSquares& dense) {
      expect_solves(
          row, solvers_of<ConjugateGradients>(problem, steps), dense,
          reference::conjugate_gradients(dense, row.point(dense.b.size() - row.k), steps));
    });
  }
}

TEST(ExactLeastSquares, MatchesADenseSolve) {
  for_least_squares(
      [](RandomRow& row, const LeastSquaresProblem& problem, const reference::LeastSquares& dense) {
        expect_solves(row, solvers_of<ExactLeastSquares>(problem, false), dense,
                      reference::exact_solution(dense));
        expect_solves(row, solvers_of<ExactLeastSquares>(problem, true), dense,
                      reference::nonnegative_solution(dense, row.k));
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
