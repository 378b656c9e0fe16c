#pragma once

#include "training/loop/loop.hpp"
#include "training/run_inputs.hpp"

namespace rankfold {

/// Ratings to learn from: all of a run's, or those of a fold.
struct TrainingSet {
  std::shared_ptr<const Ratings> ratings;
  Bulk bulk;
  RatingSummary data;  ///< With that of the bulk.

  TrainingSet() = default;

  /// Collective.
  TrainingSet(const Communicator& comm, std::shared_ptr<const Ratings> given, Feedback feedback);
};

/// The steps that `train` and `tune` share, in their order. Every member is collective.
class TrainingRun {
 public:
  /// Reads the RunOptions, claims the output, and looks for an earlier run to take options from.
  TrainingRun(const Runtime& runtime, const TrainRequest& request, OptionReader& reader,
              Purpose purpose);

  [[nodiscard]] const RunOptions& options() const { return options_; }
  [[nodiscard]] RunOutput& output() { return output_; }

  /// The options that stand in for those not given: the output's, or else the warm start's.
  [[nodiscard]] const Settings& inherited() const { return inherited_; }

  /// Loads the inputs, which completes record(). The options of a `search` join its identity.
  /// Where the ratings decide the number of factors, it lowers that until the job fits its memory.
  void load(ModelOptions& model, Settings search = {});

  [[nodiscard]] const RatingsSource& source() const { return source_; }
  [[nodiscard]] const TrainingSet& whole() const { return whole_; }
  [[nodiscard]] const std::optional<RatingMatrix>& validation() const { return inputs_.validation; }
  [[nodiscard]] const RatingSummary& data() const { return whole_.data; }
  [[nodiscard]] const RunRecord& record() const { return record_; }

  /// Refuses a run that would lose what its output holds, or whose files would not fit on the disk
  /// under its `largest` options.
  void check_start(const ModelOptions& largest);

  /// Whether memory and disk are enough for these options.
  [[nodiscard]] bool has_room(const ModelOptions& model);

  /// Whether memory is enough for so many trials with these options at once.
  [[nodiscard]] bool has_memory_for(const ModelOptions& model, Count trials) const;

  /// Trains the main method, and returns the error of each stage on what `rule` holds out of `set`,
  /// or else on the `validation` ratings.
  std::vector<double> try_out(const ModelOptions& model, const TrainingSet& set,
                              std::optional<HoldoutRule> rule,
                              const std::optional<RatingMatrix>& validation,
                              const std::string& trial);

  /// Trains all components, for a model in memory that keeps its ratings.
  ModelSource train_trial(const ModelOptions& model, const TrainingSet& set,
                          const std::string& trial);

  /// Trains the model. After a search, nothing is held out.
  ModelSource train(const ModelOptions& model, std::vector<TrialRecord> trials = {});

 private:
  [[nodiscard]] MemoryUse memory_use(const Components& components) const;
  [[nodiscard]] DiskCost disk_cost(const Components& components) const;
  LoopSetup loop_for(const ModelOptions& model, const Components& components,
                     PlacedRatings& ratings, Checkpoints& checkpoints);

  const Runtime& runtime_;
  const RatingsSource& source_;
  Purpose purpose_;
  RunOptions options_;
  Timekeeper timekeeper_;
  bool reads_text_;
  RunOutput output_;
  RunInputs inputs_;
  TrainingSet whole_;
  Settings inherited_;
  RunRecord record_;
};

}  // namespace rankfold
