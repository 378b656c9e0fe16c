#pragma once

#include "models/common/decay.hpp"
#include "models/common/dot_product_method.hpp"
#include "models/common/feature_prior.hpp"
#include "models/common/least_squares.hpp"
#include "models/common/time_effects.hpp"
#include "models/registry.hpp"

namespace rankfold {

/// What both kinds of `als` are given.
struct AlsOptions {
  LeastSquaresOptions rows;
  PerSide<bool> bias;
  bool time;
  std::optional<double> half_life;
  std::uint64_t seed;
};

/// What both kinds share: the ratings' terms, time effects, fading ratings and features.
class AlsMethod : public DotProductMethod {
 public:
  [[nodiscard]] const FeaturePrior* feature_prior() const override { return &features; }
  [[nodiscard]] std::string describe(const Numbers& numbers) const override {
    return features.describe(numbers);
  }

 protected:
  AlsMethod(const AlsOptions& given, const RatingSummary& data);

  /// Sets the extras that follow from when the ratings of `side` were given. Collective.
  void note_times(Engine& engine, Side side, Part& part) const;

  /// A half-sweep without its penalty. Any `shifts` of the prior means must outlive it.
  [[nodiscard]] LeastSquaresProblem problem_of(Side side,
                                               const std::optional<Factors>& shifts) const;

  /// Solves `problem` for the rows of `side`, and then fits their time effects. `use` sees the rows
  /// before their biases take in the latest effect. Collective.
  RowLoss train_rows(Engine& engine, Side side, Part& part, const LeastSquaresProblem& problem,
                     const std::function<void()>& use) const;

  /// The same for fold-in: exactly, and without learning anything else.
  RowLoss fold_in_rows(Engine& engine, Side side, Part& part,
                       const LeastSquaresProblem& problem) const;

  /// The lengths of a side's rows, where a rating counts as much as is left of it. Collective.
  [[nodiscard]] RowLengths lengths(const Engine& engine, Side side, const Part& part) const;

  /// Their total.
  [[nodiscard]] double rating_count(const Engine& engine, const Part& part) const;

  [[nodiscard]] double score(const Pair& pair) const override;

  AlsOptions options;
  FeaturePrior features;

 private:
  RowLoss fit_times(Engine& engine, Side side, Part& part,
                    const LeastSquaresProblem& problem) const;

  /// With a half-life, the column of what is left of a row's ratings.
  std::size_t count_column_ = 0;
  Decay decay_;
  TimeEffects times_;
};

/// ALS that learns its own regularisation.
MethodFactory variational_als(const AlsOptions& options);

}  // namespace rankfold
