#pragma once

#include <cmath>
#include <numeric>

#include "data/factors.hpp"
#include "models/numbers.hpp"

namespace rankfold {

/// What one part knows about a user and an item.
struct Pair {
  std::size_t part;
  const Numbers& numbers;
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

/// A score s stands for the rating offset + unit · s.
struct Scale {
  double offset = 0;
  double unit = 1;
};

/// What a model's predictions are like.
struct Outcomes {
  Scale scale{};
  std::vector<float> levels{};  ///< The ordered levels, if the model has any.
  bool are_levels = false;      ///< Every prediction is one of them.
  bool depend_on_time = false;
};

/// How a model predicts ratings. Every member runs on many threads at once.
class Predicting {
 public:
  virtual ~Predicting() = default;

  Outcomes outcomes;

  /// Each part in turn adds to the evidence about a pair, which starts as this many zeros.
  [[nodiscard]] virtual std::size_t evidence_size() const { return 1; }
  virtual void add_evidence(const Pair& pair, std::span<double> evidence) const = 0;
  [[nodiscard]] virtual Prediction predict(std::span<double> evidence) const {
    return {.value = static_cast<float>(evidence[0])};
  }

  /// One part's loss on a rating under its Measure: the squared error for RMSE.
  [[nodiscard]] virtual double loss(const Pair& pair, float rating) const = 0;
};

/// The position of the level that is nearest to `value`; halfway goes down.
inline std::size_t nearest_level(std::span<const float> levels, float value) {
  std::size_t level = 0;
  while (level + 1 < levels.size() && value > std::midpoint(levels[level], levels[level + 1]))
    ++level;
  return level;
}

}  // namespace rankfold
