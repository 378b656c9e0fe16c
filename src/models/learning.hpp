#pragma once

#include <optional>

#include "core/settings.hpp"
#include "exchange/engine.hpp"
#include "models/part.hpp"
#include "models/stages.hpp"
#include "rankfold/option.hpp"

namespace rankfold {

/// A sweep's place in training, counted from zero.
struct Step {
  std::uint32_t stage = 0;
  std::uint32_t sweep = 0;
};

struct SweepLoss {
  double objective;  ///< What training lowers.
  double error;      ///< The training error, in the unit that the Regimen names.
};

/// An option that `tune` can search, with its value in each stage, or one value for all.
struct Hyperparameter {
  std::string name;
  std::vector<double> values;
  std::string follower{};  ///< Another one, whose best value is about proportional to this one's.
  bool needs_training = true;  ///< Otherwise only lists read it, from the model's settings.

  static Hyperparameter of_lists(const OptionInfo& option, double value) {
    return {.name = std::string(option.name), .values = {value}, .needs_training = false};
  }
};

/// How a model is judged on validation data. Lower is better.
enum class Measure { rmse, mae, zero_one, ndcg };

constexpr std::string_view name_of(Measure measure) {
  constexpr std::array<std::string_view, 4> names{"RMSE", "MAE", "zero-one error", "1 - NDCG@10"};
  return names.at(static_cast<std::size_t>(measure));
}

/// What the training loop and the search have to know about a method.
struct Regimen {
  Stages stages{};
  Measure measure = Measure::rmse;
  std::string training_error = "RMSE";
  std::string advice{};  ///< What to try when the objective stops being finite.
  std::vector<Hyperparameter> hyperparameters{};
  Settings decided{};                 ///< Any other defaults that the ratings have decided.
  std::optional<double> tolerance{};  ///< The one that suits the data, if it has its own.
  /// The first sweeps, if they lower another objective than the rest. They say nothing of settling.
  std::uint32_t opening_sweeps = 0;
};

/// What the planner has to know about it.
struct Footprint {
  std::vector<HalfSweepCost> half_sweeps{};  ///< Those of one sweep, in the widest stage.
  std::optional<std::vector<HalfSweepCost>> fold_in_half_sweeps{};  ///< If they are others.
  RowShape working_rows{};          ///< The shape of the factors that a sweep makes for itself,
  PerSide<Count> working_tables{};  ///< and how many it has at a time.
  Count copied_bytes = 0;           ///< What it copies besides, over all ranks.
  std::size_t axes = 0;             ///< The size of the Gram matrices whose axes it finds.
  Count places_per_item = 0;        ///< Of users' histories that it gathers, at most.
};

/// How a model fits its rows to ratings. Every member runs on all ranks at once.
class Learning {
 public:
  virtual ~Learning() = default;

  Regimen regimen;
  Footprint footprint;

  /// Fills a part, whose tables are zeros, with the starting point of a stage.
  virtual void initialise(Engine& engine, Part& part, std::uint32_t stage) const = 0;

  /// Whether a warm start should take the inherited numbers from these of an earlier model.
  [[nodiscard]] virtual bool inherits_from(const Numbers& /*earlier*/) const { return true; }

  virtual SweepLoss sweep(Engine& engine, Part& part, Step step) const = 0;

  /// Where the stages have means: makes `mean` that of `count` sweeps, which end with `latest`.
  virtual void add_to_mean(const Engine& /*engine*/, const Part& /*latest*/, Count /*count*/,
                           Part& /*mean*/) const {}

  /// Makes the extras of a finished part's mean row those of an id that the model does not know.
  virtual void make_stranger(Side /*side*/, const Numbers& /*numbers*/, float* /*extras*/) const {}

  /// For fold-in: fits the rows of `side` that have ratings in `engine`, with everything else in
  /// part `index` fixed. A loss that is not finite reports a row that could not be solved.
  virtual RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const = 0;

  /// Whether fit_rows() of the users needs only the items that they have rated, in a part with
  /// these numbers. Otherwise it needs all items.
  [[nodiscard]] virtual bool fits_users_from_their_items(const Numbers& /*numbers*/) const {
    return true;
  }

  /// What the summary should say about a trained part with these numbers, if anything.
  [[nodiscard]] virtual std::string describe(const Numbers& /*numbers*/) const { return {}; }
};

}  // namespace rankfold
