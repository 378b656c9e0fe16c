#pragma once

#include "models/common/halving.hpp"

namespace rankfold {

/// Ridge regression of each of the k + 1 columns of a side's rows on sparse features. With the
/// rows' features as the rows of F, products with F and Fᵀ are half-sweeps. Every member is
/// collective.
class Regression {
 public:
  /// F is the engine's ratings, or ones in their places, with each row of `side` scaled.
  struct Design {
    Engine& engine;
    Side side;
    bool has_values;
    std::function<float(const Engine::OwnRow&)> scale;
    Halving halving{};  ///< Only without values.
  };

  /// The penalty on a feature's weights: `common`, or else its one extra in these tables.
  struct Ridges {
    float common = 0;
    const Factors* of_factors = nullptr;
    const Factors* of_bias = nullptr;
  };

  /// When conjugate gradients end: after `steps`, or once the squared residual is down to `share`.
  struct Effort {
    int steps;
    double share = 0;
    double overshoot = 1;  ///< As in LeastSquaresProblem.
  };

  /// The shape of the working tables: a vector, a bias and one spare.
  static RowShape working_shape(std::size_t k) { return {k, 2}; }
  static constexpr std::size_t spare = 1;

  /// `its_weights` is B, which has a row for each feature.
  Regression(Design design, Factors& its_weights);

  /// out = F x, or the same without the rows' scales.
  void multiply(const Factors& x, Factors& out, bool is_scaled = true);

  /// Fᵀ `by_row`, which it uses up, with the diagonal of FᵀF in the spare extra.
  Factors correlate();

  /// Moves B towards the solution of (FᵀF + Λ) B = FᵀY + E, given Fᵀ(Y − F B) + E. It keeps
  /// `fitted` in step.
  void solve(Factors correlations, const Ridges& ridges, Effort effort);

  Factors& weights;
  Factors fitted;  ///< For the caller to set to F B.
  Factors by_row;  ///< Working space.

 private:
  /// y += a Λ x
  void add_penalty(float a, const Ridges& ridges, const Factors& x, Factors& y) const;
  [[nodiscard]] std::vector<double> curvatures_along(const Factors& d, const Ridges& ridges) const;

  Design design_;
  Engine& engine_ = design_.engine;
  Side features_ = other(design_.side);
  std::size_t k_ = weights.shape().k;
};

/// Row i of y = a · (row i of x), over the vector and the bias.
inline void scale_row(float a, const FactorTable& x, FactorTable& y, std::size_t i) {
  kernels::scale(a, x.vector(i), y.vector(i), y.stride());
  y.bias(i) = a * x.bias(i);
}

/// Row i of y += a · x, over the vector and the bias.
inline void add_to_row(float a, RowView x, FactorTable& y, std::size_t i) {
  kernels::mix(a, x.vector, 1, y.vector(i), y.stride());
  y.bias(i) += a * x.bias();
}

}  // namespace rankfold
