#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "exchange/engine.hpp"

namespace rankfold {

/// One table of a Part. In the tables of users and items, a row's first extra is its bias.
struct TableSpec {
  std::string name;
  Side side;
  RowShape shape;
};

/// One set of factors. A trained model is a list of parts: one for ALS, one per layer for a
/// hierarchy, one per sample for a sampler. A part is also the whole state of a stage in training,
/// which is why the engine can checkpoint any model.
struct Part {
  std::vector<Factors> tables;  ///< The users, the items, and then any of the model's own.
  std::vector<double> shared;   ///< A few numbers that every rank holds.

  Factors& operator[](Side side) { return tables[static_cast<std::size_t>(side)]; }
  const Factors& operator[](Side side) const { return tables[static_cast<std::size_t>(side)]; }
};

/// A sweep's place in training, counted from zero.
struct Step {
  std::uint32_t stage = 0;
  std::uint32_t sweep = 0;
};

struct SweepLoss {
  double objective;  ///< What training lowers.
  double error;      ///< The training error, in the unit that Traits names.
};

/// What one part knows about a user and an item.
struct Pair {
  std::size_t part;
  std::span<const double> shared;
  RowView user;
  RowView item;
};

struct Prediction {
  float value;
  float median = value;                     ///< What minimises the absolute error.
  float deviation = 0;                      ///< For a sampled model.
  std::span<const double> probabilities{};  ///< Of each level, for a sampled model.
};

/// One user against kernels::right_tile items, in one part.
struct ScoreRun {
  std::size_t part;
  std::size_t parts;
  std::span<const double> shared;
  const float* user_extras;
  const float* item_extras;  ///< Extra e of item j is at e · right_tile + j.
  float* products;           ///< u · v for each item; the model may overwrite them.
  float* scores;             ///< Two tiles that last from part to part. The result is the first.
};

/// An option that `tune` can search, with its value in each stage, or one value for all.
struct Hyperparameter {
  std::string name;
  std::vector<double> values;
};

/// How a model is judged on validation data. Lower is better.
enum class Measure { rmse, mae, zero_one, ranking };

/// A score s stands for the rating offset + unit · s.
struct Scale {
  double offset = 0;
  double unit = 1;
};

struct Traits {
  Measure measure = Measure::rmse;
  std::string training_error = "RMSE";
  std::string advice;            ///< What to try when the objective stops being finite.
  std::uint32_t stages = 1;      ///< Trained one after another; each leaves a part.
  std::uint32_t samples = 0;     ///< If not zero, parts are this many samples from one stage.
  std::vector<float> levels{};   ///< The ordered levels, if the model has any.
  bool predicts_levels = false;  ///< Every prediction is one of them.
  std::vector<Hyperparameter> hyperparameters{};
  Scale scale{};
  std::vector<HalfSweepCost> half_sweeps{};  ///< Those of one sweep, in the widest stage.
  RowShape working_rows{};          ///< The shape of the factors that a sweep makes for itself,
  PerSide<Count> working_tables{};  ///< and how many it has at a time.

  [[nodiscard]] bool is_layered() const { return measure == Measure::zero_one; }
};

/// A way to factor ratings: row updates, and how to predict from the rows.
class Model {
 public:
  virtual ~Model() = default;

  [[nodiscard]] virtual const Traits& traits() const = 0;
  [[nodiscard]] virtual std::vector<TableSpec> tables(std::size_t part) const = 0;

  // Training. These run on every rank at once.

  /// Fills a part of zeros with the starting point of a stage.
  virtual void initialise(Engine& engine, Part& part, std::uint32_t stage) const = 0;

  virtual SweepLoss sweep(Engine& engine, Part& part, Step step) const = 0;

  /// Fits the rows of `side` that have ratings in `engine`, with everything else fixed.
  void fold_in(Engine& engine, Side side, Part& part, std::size_t index) const {
    const RowLoss loss = fit_rows(engine, side, part, index);
    if (std::isfinite(loss.data + loss.penalty)) return;
    fail(
        "some of the {} could not be fitted to their ratings; check the ratings' size, or train "
        "again and {}",
        name_of(side), traits().advice);
  }

  [[nodiscard]] virtual std::vector<HalfSweepCost> fold_in_half_sweeps() const {
    return traits().half_sweeps;
  }

  /// The work of fold_in(). A loss that is not finite reports a row that could not be solved.
  virtual RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const = 0;

  // Prediction. These run on many threads at once.

  /// Each part in turn adds to the evidence about a pair, which starts as this many zeros.
  [[nodiscard]] virtual std::size_t evidence_size() const { return 1; }
  virtual void add_evidence(const Pair& pair, std::span<double> evidence) const = 0;
  [[nodiscard]] virtual Prediction predict(std::span<double> evidence) const = 0;

  /// One part's loss on a rating under its Measure: the squared error for RMSE.
  [[nodiscard]] virtual double loss(const Pair& pair, float rating) const = 0;

  /// Called for each part in turn; after the last, the scores order the items for the user.
  virtual void add_scores(const ScoreRun& run) const = 0;

  // Export.

  /// The column name of each extra; an empty name leaves it out.
  [[nodiscard]] virtual std::vector<std::string> extra_names(
      Side side, std::span<const double> shared) const = 0;

  /// Restates a row's extras as their names say.
  virtual void restate_extras(Side /*side*/, std::span<const double> /*shared*/,
                              std::span<float> /*extras*/) const {}
};

}  // namespace rankfold
