#pragma once

#include <cmath>
#include <optional>

#include "core/settings.hpp"
#include "models/exporting.hpp"
#include "models/learning.hpp"
#include "models/predicting.hpp"
#include "models/stages.hpp"

namespace rankfold {

/// An option that `tune` can search, with its value in each stage, or one value for all.
struct Hyperparameter {
  std::string name;
  std::vector<double> values;
  std::string follower{};  ///< Another one, whose best value is about proportional to this one's.
};

/// How a model is judged on validation data. Lower is better.
enum class Measure { rmse, mae, zero_one, ndcg };

constexpr std::string_view name_of(Measure measure) {
  constexpr std::array<std::string_view, 4> names{"RMSE", "MAE", "zero-one error", "1 - NDCG@10"};
  return names.at(static_cast<std::size_t>(measure));
}

/// A score s stands for the rating offset + unit · s.
struct Scale {
  double offset = 0;
  double unit = 1;
};

class FeaturePrior;
class Method;

/// What training and inference have to know about a model.
struct Traits {
  std::shared_ptr<const Stages> stages = one_stage();
  Measure measure = Measure::rmse;
  std::string training_error = "RMSE";
  std::string advice;            ///< What to try when the objective stops being finite.
  std::vector<float> levels{};   ///< The ordered levels, if the model has any.
  bool predicts_levels = false;  ///< Every prediction is one of them.
  bool predicts_by_time = false;
  bool uses_times = false;  ///< Its half-sweeps read the ratings' times.
  std::vector<Hyperparameter> hyperparameters{};
  Settings decided{};  ///< Any other defaults that the ratings have decided.
  Scale scale{};
  std::optional<double> tolerance{};  ///< The one that suits the data, if it has its own.
  /// The first sweeps, if they lower another objective than the rest. They say nothing of settling.
  std::uint32_t opening_sweeps = 0;

  // For the planner.
  std::vector<HalfSweepCost> half_sweeps{};  ///< Those of one sweep, in the widest stage.
  std::optional<std::vector<HalfSweepCost>> fold_in_half_sweeps{};  ///< If they are others.
  RowShape working_rows{};          ///< The shape of the factors that a sweep makes for itself,
  PerSide<Count> working_tables{};  ///< and how many it has at a time.
  std::size_t axes = 0;             ///< The size of the Gram matrices whose axes it finds.

  /// What fits and scores the interest part, if there is one.
  std::shared_ptr<const Method> interest{};

  /// The index of each part of a model with so many numbered ones.
  [[nodiscard]] std::vector<std::size_t> part_indices(Count numbered) const;
};

/// A way to factor ratings, with its options fixed. It holds no rows: those are in parts.
class Method : public Learning, public Predicting, public Exporting {
 public:
  [[nodiscard]] const Traits& traits() const { return own_traits; }
  [[nodiscard]] const Stages& stages() const { return *own_traits.stages; }

  /// The tables of a part: the users', the items', and then any of the model's own.
  [[nodiscard]] virtual std::vector<TableSpec> tables(std::size_t part) const = 0;

  /// Where its parts keep what they have learned about features, if it takes any.
  [[nodiscard]] virtual const FeaturePrior* feature_prior() const { return nullptr; }

  /// The method that a part belongs to: this one, or that of the interest.
  [[nodiscard]] const Method& for_part(std::size_t part) const {
    return part == interest_part ? *own_traits.interest : *this;
  }
  [[nodiscard]] std::vector<TableSpec> tables_of(std::size_t part) const {
    return for_part(part).tables(part);
  }

  /// sweep(), after which a row without ratings that no features have placed is the average one.
  SweepLoss whole_sweep(Engine& engine, Part& part, Step step) const;

  void use_times() { own_traits.uses_times = true; }

  void add_interest(std::shared_ptr<const Method> interest);

 protected:
  Traits own_traits;  ///< For a model's constructor to fill in.
};

}  // namespace rankfold
