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

 protected:
  /// A kind's own tables and shared numbers come first.
  AlsMethod(const AlsOptions& given, const RatingSummary& data, std::size_t own_tables,
            std::size_t own_numbers);

  /// Gives a new part its shared numbers.
  void start_numbers(Part& part) const;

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
  /// With a half-life, what is left of a row's ratings.
  static constexpr std::size_t count_extra = 1;

  [[nodiscard]] double& time_ridge(Part& part, Side side) const {
    return part.shared[own_numbers_ + static_cast<std::size_t>(side)];
  }
  RowLoss fit_times(Engine& engine, Side side, Part& part,
                    const LeastSquaresProblem& problem) const;

  std::size_t own_numbers_;
  Decay decay_;
  TimeEffects times_;
};

/// ALS that learns its own regularisation.
MethodFactory variational_als(const AlsOptions& options);

}  // namespace rankfold
