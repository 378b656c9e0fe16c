#pragma once

#include "training/training_run.hpp"

namespace rankfold {

/// Measures settings on the folds. Results are checkpointed, so a search that is run again after a
/// kill passes through its earlier trials at once. Every member that measures is collective.
class Trials {
 public:
  /// No rule stands for the validation ratings.
  using Folds = std::vector<std::optional<HoldoutRule>>;

  Trials(const Runtime& runtime, TrainingRun& training, Folds folds, Measure measure);

  /// The validation error of each stage, as a mean over the folds.
  std::vector<double> errors(const Settings& settings);

  /// Their mean.
  double error(const Settings& settings);

  /// How many distinct settings have been tried.
  [[nodiscard]] Count size() const { return tried_.size(); }
  [[nodiscard]] bool has_tried(const Settings& settings) const;

  /// A value of `name` that has been tried and is within rounding of `value`, or else `value`.
  [[nodiscard]] double familiar(const std::string& name, double value) const;

  /// Every setting tried, with only these of its options.
  [[nodiscard]] std::vector<TrialRecord> records(const std::vector<std::string>& names) const;

 private:
  const std::vector<double>& result(const Settings& settings, std::size_t fold);

  const Runtime& runtime_;
  TrainingRun& training_;
  Folds folds_;
  Measure measure_;
  TrialErrors results_;
  std::vector<TrialRecord> tried_;
};

}  // namespace rankfold
