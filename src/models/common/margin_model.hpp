#pragma once

#include "models/common/levels.hpp"
#include "models/common/options.hpp"
#include "solvers/hinge_solver.hpp"

namespace rankfold {

/// The options that the max-margin models share.
struct MarginOptions {
  std::vector<double> levels;
  Weighting weighting;
  PerSide<bool> bias;
  float step = 0;  ///< Of the gradient solver; zero for conjugate gradients.
  int cg_steps = 0;
  std::uint64_t seed;

  MarginOptions(SettingsReader& settings, std::uint64_t random_seed);

  [[nodiscard]] Recipe recipe(decltype(Recipe::build) build) const;
};

/// Trains any model that can state each side's rows as a HingeProblem. The first of a part's
/// shared numbers is the least objective so far.
class MarginModel : public Model {
 public:
  [[nodiscard]] const Traits& traits() const final { return description; }
  SweepLoss sweep(Engine& engine, Part& part, Step step) const final;
  void fold_in(Engine& engine, Side side, Part& part, std::size_t index) const final;

 protected:
  MarginModel(const MarginOptions& margin_options, const RatingSummary& data);

  [[nodiscard]] virtual HingeProblem problem(Side side, const Part& part,
                                             std::size_t stage) const = 0;

  MarginOptions options;
  Levels levels;
  Traits description;

 private:
  RowLoss half_sweep(Engine& engine, Side side, Part& part, std::size_t stage, int cg_steps) const;
};

}  // namespace rankfold
