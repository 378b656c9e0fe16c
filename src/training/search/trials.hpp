#pragma once

#include <set>

#include "training/search/folds.hpp"

namespace rankfold {

/// Measures settings on the folds: by the error of the main method, or for Measure::ndcg by the
/// lists of the whole model. Results are checkpointed, so a search that is run again after a kill
/// passes through its earlier trials at once. Every member that measures is collective.
///
/// Settings that differ only in options that need no training are one trial, and share its models.
class Trials {
 public:
  /// `results` are those of the whole search.
  Trials(const Runtime& runtime, TrainingRun& training, std::span<const FoldRule> rules,
         Measure measure, TrialErrors& results);

  /// Marks an option as one that only the lists read.
  void needs_no_training(const std::string& name) { untrained_.insert(name); }

  /// The validation error of each stage, as a mean over the folds.
  std::vector<double> errors(const Settings& settings);

  /// Their mean.
  double error(const Settings& settings);

  /// How many trials there have been.
  [[nodiscard]] Count size() const { return tried_.size(); }
  [[nodiscard]] bool has_tried(const Settings& settings) const {
    return place_of(settings) < size();
  }

  /// Whether the model takes these options.
  [[nodiscard]] bool are_allowed(const Settings& settings) const;

  /// A value of `name` that has been tried and is within rounding of `value`, or else `value`.
  [[nodiscard]] double familiar(const std::string& name, double value) const;

  /// The best setting of each trial, with only these of its options.
  [[nodiscard]] std::vector<TrialRecord> records(const std::vector<std::string>& names) const;

 private:
  /// What is at hand of one fold.
  struct Kept {
    std::unique_ptr<Fold> fold;
    std::optional<RatingsSource> test;
    std::optional<ModelSource> model;
    Settings trained;  ///< Those of the model.
  };

  [[nodiscard]] Settings trained_part(Settings settings) const;
  [[nodiscard]] std::size_t place_of(const Settings& settings) const;
  [[nodiscard]] std::string key_for(const Settings& settings, std::size_t fold) const;
  const std::vector<double>& result(const Settings& settings, std::size_t fold);
  Kept& kept_of(const ModelOptions& model, std::size_t fold);
  double list_error(const ModelOptions& model, const Settings& trained, std::size_t fold);

  const Runtime& runtime_;
  TrainingRun& training_;
  std::span<const FoldRule> rules_;
  Measure measure_;
  TrialErrors& results_;
  std::set<std::string> untrained_;
  std::vector<TrialRecord> tried_;
  std::set<Settings> told_;
  std::vector<Kept> kept_;
};

}  // namespace rankfold
