#pragma once

#include "models/common/levels.hpp"
#include "models/common/regularisation.hpp"
#include "models/common/rows.hpp"
#include "solvers/hinge.hpp"

namespace rankfold {

/// The options that the max-margin models share.
struct MarginOptions {
  std::vector<double> levels;
  Weighting weighting;
  PerSide<bool> bias;
  HingeSteps steps;
  std::uint64_t seed;

  MarginOptions(OptionReader& reader, std::uint64_t random_seed);
};

/// Trains any model that can state each side's rows as a HingeProblem.
class MarginMethod : public Method {
 public:
  SweepLoss sweep(Engine& engine, Part& part, Step step) const final;
  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const final;
  [[nodiscard]] ScoreShape score_shape() const override {
    return {ScoreShape::Rises::with_biased_product};
  }

 protected:
  MarginMethod(const MarginOptions& margin_options, const RatingSummary& data, std::size_t k);

  /// Fills in the footprint's half-sweeps from those of the widest stage.
  void describe_half_sweeps(std::size_t stage);

  [[nodiscard]] virtual HingeProblem problem(Side side, const Numbers& numbers,
                                             std::size_t stage) const = 0;

  MarginOptions options;
  Levels levels;

 private:
  RowLoss half_sweep(Engine& engine, Side side, Part& part, std::size_t stage,
                     HingeSteps steps) const;
};

}  // namespace rankfold
