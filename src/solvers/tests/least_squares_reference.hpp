#pragma once

// The least-squares solvers as a textbook has them: dense, in double precision, and slow. They say
// what the fast ones mean, and the tests hold those to them. The product does not use them.

#include <Eigen/Cholesky>

namespace rankfold::reference {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// One row's objective xᵀA x − 2 bᵀx + constant. A bias is the last element of x.
struct LeastSquares {
  MatrixXd a;
  VectorXd b;
  double constant;

  /// `neighbours` has a row for each rating, which ends in a one if there is a bias.
  LeastSquares(const MatrixXd& neighbours, const VectorXd& weights, const VectorXd& targets,
               double constants, const MatrixXd& gram, const VectorXd& ridges,
               const VectorXd& centre)
      : a(neighbours.transpose() * weights.asDiagonal() * neighbours),
        b(neighbours.transpose() * targets + ridges.cwiseProduct(centre)),
        constant(constants + ridges.dot(centre.cwiseAbs2())) {
    a.topLeftCorner(gram.rows(), gram.cols()) += gram;
    a.diagonal() += ridges;
  }

  [[nodiscard]] double objective(const VectorXd& x) const {
    return x.dot(a * x - 2 * b) + constant;
  }
};

/// For ExactLeastSquares.
inline VectorXd exact_solution(const LeastSquares& problem) {
  return problem.a.llt().solve(problem.b);
}

/// For ExactLeastSquares with the first `bounded` elements at least zero, by coordinate descent.
inline VectorXd nonnegative_solution(const LeastSquares& problem, Eigen::Index bounded) {
  VectorXd x = VectorXd::Zero(problem.b.size());
  for (int round = 0; round < 2000; ++round) {
    for (Eigen::Index i = 0; i < x.size(); ++i) {
      x[i] += (problem.b[i] - problem.a.col(i).dot(x)) / problem.a(i, i);
      if (i < bounded) x[i] = std::max(x[i], 0.0);
    }
  }
  return x;
}

/// For ConjugateGradients. `estimate` is that of the matrix's diagonal, and the length of the last
/// step comes from `sampled` in place of the matrix.
inline VectorXd conjugate_gradients(const LeastSquares& problem, const VectorXd& estimate,
                                    const MatrixXd& sampled, VectorXd x, int steps) {
  VectorXd residual = problem.b - problem.a * x;
  VectorXd direction = residual.cwiseQuotient(estimate);
  for (int step = 1; step <= steps && residual.norm() > 1e-12; ++step) {
    const double size = residual.dot(residual.cwiseQuotient(estimate));
    const VectorXd product = (step < steps ? problem.a : sampled) * direction;
    const double alpha = size / direction.dot(product);
    x += alpha * direction;
    residual -= alpha * product;
    const VectorXd scaled = residual.cwiseQuotient(estimate);
    direction = scaled + residual.dot(scaled) / size * direction;
  }
  return x;
}

}  // namespace rankfold::reference
