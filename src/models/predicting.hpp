#pragma once

#include <cmath>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "core/exact_sum.hpp"
#include "data/factors.hpp"
#include "kernels/matrix.hpp"
#include "models/explaining.hpp"
#include "rankfold/report.hpp"

namespace rankfold {

/// What one part knows about a user and an item.
struct Pair {
  std::size_t part;
  std::span<const double> shared;
  RowView user;
  RowView item;
  double time = NAN;  ///< In seconds; NaN for the latest.
};

struct Prediction {
  float value;
  float median = value;                     ///< What minimises the absolute error.
  float deviation = 0;                      ///< For a sampled model.
  std::span<const double> probabilities{};  ///< Of each level, for a sampled model.
};

/// One user against at most kernels::right_tile items, in one part.
struct ScoreRun {
  std::size_t part;
  std::size_t parts;
  std::span<const double> shared;
  const float* user_extras;
  const float* item_extras;  ///< Extra e of item j is at e · right_tile + j.
  float* products;           ///< u · v for each item; the model may overwrite them.
  float* scores;             ///< Two tiles that last from part to part. The result is the first.
  std::size_t count = kernels::right_tile;  ///< The items: a multiple of 16.
};

/// What a list can know of scores without computing them.
struct ScoreShape {
  enum class Rises {
    unknown,
    with_product,         ///< The item counts only by each part's u · v, and more is never worse.
    with_biased_product,  ///< The same for u · v + the item's bias.
  };

  Rises rises = Rises::unknown;
  float highest = INFINITY;  ///< No score is above it.
  bool has_ceilings = false;
};

/// One user, and the limits of all items, in one part.
struct PartLimits {
  std::span<const double> shared;
  const float* user_extras;
  const float* least_item_extras;
  const float* most_item_extras;
  float reach;  ///< No u · v + the item's bias is further from zero.
};

/// A rising line.
struct Ceiling {
  double at_zero = 0;
  double slope = 1;
};

/// How a model predicts ratings and scores items. Every member runs on many threads at once.
class Predicting {
 public:
  virtual ~Predicting() = default;

  /// Each part in turn adds to the evidence about a pair, which starts as this many zeros.
  [[nodiscard]] virtual std::size_t evidence_size() const { return 1; }
  virtual void add_evidence(const Pair& pair, std::span<double> evidence) const = 0;
  [[nodiscard]] virtual Prediction predict(std::span<double> evidence) const {
    return {.value = static_cast<float>(evidence[0])};
  }

  /// One part's loss on a rating under its Measure: the squared error for RMSE.
  [[nodiscard]] virtual double loss(const Pair& pair, float rating) const = 0;

  /// Called for each part in turn; after the last, the scores order the items for the user.
  virtual void add_scores(const ScoreRun& run) const = 0;

  /// The more a model tells here, the fewer items its lists have to score.
  [[nodiscard]] virtual ScoreShape score_shape() const { return {}; }

  /// If that shape has them: lines that none of a user's scores is above, over the mean of all
  /// parts' u · v + the item's bias.
  [[nodiscard]] virtual std::vector<Ceiling> ceilings(std::span<const PartLimits> /*parts*/) const {
    return {};
  }

  /// How the scores of a part with these shared numbers come from a user's ratings, if the model
  /// can tell. `shared` outlives it.
  [[nodiscard]] virtual std::unique_ptr<Explainer> explainer(
      std::span<const double> /*shared*/) const {
    return nullptr;
  }

  // What the model adds to the table of `predict`.

  struct Column {
    std::string name;
    float Prediction::* field;
  };

  /// The columns that follow the prediction.
  [[nodiscard]] virtual std::vector<Column> own_columns() const { return {}; }

  /// The name of each of Prediction::probabilities, if it has any.
  [[nodiscard]] virtual std::vector<std::string> probability_columns() const { return {}; }

  // What it adds to the report of `evaluate`.

  /// Each test rating adds to this many sums, and the measures come from their means.
  [[nodiscard]] virtual std::size_t measure_count() const { return 0; }
  virtual void add_to_measures(float /*truth*/, const Prediction& /*prediction*/,
                               std::span<ExactSum> /*sums*/) const {}
  virtual void report_measures(std::span<const double> /*means*/, Report& /*report*/) const {}

  /// The name under which each part's mean loss() is reported; empty for none.
  [[nodiscard]] virtual std::string part_loss_name() const { return {}; }
};

/// The position of the level that is nearest to `value`; halfway goes down.
inline std::size_t nearest_level(std::span<const float> levels, float value) {
  std::size_t level = 0;
  while (level + 1 < levels.size() && value > std::midpoint(levels[level], levels[level + 1]))
    ++level;
  return level;
}

}  // namespace rankfold
