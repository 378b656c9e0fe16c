#pragma once

#include "models/bayes/constants.hpp"
#include "models/bayes/row_prior.hpp"

namespace rankfold::bayes {

/// Who rated what: a row's prior mean is μ + Bᵀf, where f marks the row's n neighbours with 1/√n.
/// With the f as the rows of F, products with F and Fᵀ are half-sweeps. Every member is collective.
class RatedPrior {
 public:
  /// The shape of the working tables: a vector, a bias and one spare.
  static RowShape working_shape(std::size_t k) { return {k, 2}; }

  /// The products with F and Fᵀ that end in the rows of `side`, in a sweep of both sides' priors.
  static HalfSweepCost products(std::size_t k, Side side);

  /// `weights` is B for the rows of `side`, and has a row for each of the other side.
  RatedPrior(Engine& engine, const Constants& constants, Side side, Factors& weights);

  /// F B: each row's shift of the prior mean.
  [[nodiscard]] const Factors& shifts() const { return shifts_; }

  [[nodiscard]] RowPrior::Evidence evidence(const Factors& rows);

  /// Draws B given the rows X, as the solution of (FᵀF + λ I) B = Fᵀ(X − μ + E₁) + √λ E₂, where the
  /// rows of E₁ and E₂ are noise with the prior's precision (Simm et al. 2015).
  void draw(const Factors& rows, const RowPrior& prior, Step step);

 private:
  void multiply(const Factors& by_neighbour, Factors& out);
  void multiply_transposed(Factors& by_row, Factors& out);
  void add_noise(Side side, Factors& table, const PointMap& map, float size, Draw draw, Step step);
  void solve(Factors& residual, float lambda);

  Engine& engine_;
  const Constants& constants_;
  Side side_;
  Factors& weights_;
  Factors shifts_;
  Factors by_row_;  ///< Working space.
};

}  // namespace rankfold::bayes
