#pragma once

#include "inference/trained_model.hpp"
#include "platform/runtime.hpp"

namespace rankfold {

/// Predicts bounded lists of pairs. A model's parts pass through memory one at a time.
class Predictor {
 public:
  /// With `round`, predictions become the nearest level of the training ratings.
  Predictor(const Runtime& runtime, const TrainedModel& model, bool round);

  /// How many pairs to pass at a time. Each call reads again the parts that do not fit in memory.
  [[nodiscard]] Count batch_length() const;

  /// Whether it has any use for the pairs' times.
  static Times times_for(const TrainedModel& model) {
    return model.method.outcomes.depend_on_time ? Times::if_any : Times::none;
  }

  /// The levels that predictions are confined to, if any.
  [[nodiscard]] const std::vector<float>& levels() const { return levels_; }

  /// One prediction per pair, valid until the next call. A pair's user or item may be no_row, and
  /// `times` empty. If `part_losses` is given, each part's losses on the pairs' values are added to
  /// it. Collective.
  std::span<const Prediction> predict(std::span<const Entry> pairs, std::span<const double> times,
                                      bool more_will_follow, std::span<ExactSum> part_losses = {});

 private:
  const Runtime& runtime_;
  const TrainedModel& model_;
  std::vector<float> levels_;

  Buffer<double> evidence_;
  Buffer<Prediction> predictions_;
};

}  // namespace rankfold
