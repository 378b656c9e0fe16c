#pragma once

#include "models/common/regression.hpp"
#include "models/part.hpp"

namespace rankfold {

/// Declares the table of B for each side's prior, and returns their positions.
inline PerSide<std::size_t> add_prior_tables(PartLayout& layout) {
  return {layout.add_table("user_prior", Side::items), layout.add_table("item_prior", Side::users)};
}

/// Sets `out` to the `rows` less any `mean` and those `shifts` that are not null, or to zero for a
/// row without ratings.
void subtract_means(const Engine& engine, Side side, const Factors& rows,
                    std::span<const double> mean, std::initializer_list<const Factors*> shifts,
                    Factors& out);

/// Who rated what: a row's prior mean is μ + Bᵀf, where f marks the row's n neighbours with 1/√n.
/// The f are the rows of F. Every member is collective.
class RatedPrior {
 public:
  using Effort = Regression::Effort;

  static RowShape working_shape(std::size_t k) { return Regression::working_shape(k); }

  /// So many products with F or Fᵀ that end in the rows of `side`.
  static HalfSweepCost products(std::size_t k, Side side, double times,
                                const Halving& halving = {});

  /// `weights` is B for the rows of `side`, and has a row for each of the other side.
  RatedPrior(Engine& engine, Side side, Factors& weights, const Halving& halving = {});

  [[nodiscard]] Side side() const { return side_; }
  [[nodiscard]] const Factors& weights() const { return regression_.weights; }

  /// F B: each row's shift of the prior mean.
  [[nodiscard]] const Factors& shifts() const { return regression_.fitted; }

  /// Y = X − F B − μ for the `rows` X, in a working table, as subtract_means() has it.
  Factors& deviations(const Factors& rows, std::span<const double> mean = {},
                      const Factors* other_shifts = nullptr);

  /// Moves B towards the solution of (FᵀF + λ I) B = Fᵀ(X − μ) + E, given the table that
  /// deviations() has returned, which it uses up. `add_to_right` adds any E to its argument.
  void regress(float lambda, Effort effort, const std::function<void(Factors&)>& add_to_right = {});

 private:
  Engine& engine_;
  Side side_;
  Regression regression_;
};

}  // namespace rankfold
