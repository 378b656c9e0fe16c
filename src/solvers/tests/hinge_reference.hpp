#pragma once

// HingeSolver's problem as a textbook has it: dense, in double precision, and slow. It says what
// the fast solver means, and the tests hold that to it. The product does not use it.

#include <Eigen/Core>

namespace rankfold::reference {

/// Σ |y| h( sign(y) (F x + base) ) + Σ ridge x² / 2. There is a row of F for each rating in each
/// plane, and x is the vector followed by the biases.
struct Hinge {
  Eigen::MatrixXd features;
  Eigen::ArrayXd labels;
  Eigen::ArrayXd bases;
  Eigen::ArrayXd ridges;

  [[nodiscard]] Eigen::ArrayXd margins(const Eigen::VectorXd& x) const {
    return labels.sign() * ((features * x).array() + bases);
  }

  [[nodiscard]] double objective(const Eigen::VectorXd& x) const {
    const auto hinge = [](double z) {
      return z >= 1 ? 0 : z > 0 ? (1 - z) * (1 - z) / 2 : 0.5 - z;
    };
    return (labels.abs() * margins(x).unaryExpr(hinge)).sum() +
           (ridges * x.array().square()).sum() / 2;
  }

  [[nodiscard]] Eigen::VectorXd gradient(const Eigen::VectorXd& x) const {
    const Eigen::VectorXd slopes = -labels * (1 - margins(x)).max(0).min(1);
    return features.transpose() * slopes + (ridges * x.array()).matrix();
  }

  /// Gradient descent, with steps too short for any curvature that the objective can have.
  [[nodiscard]] Eigen::VectorXd minimum(Eigen::VectorXd x) const {
    const double steepest =
        (features.transpose() * labels.abs().matrix().asDiagonal() * features).norm() +
        ridges.maxCoeff();
    for (int step = 0; step < 3000; ++step) x -= gradient(x) / steepest;
    return x;
  }
};

}  // namespace rankfold::reference
