#pragma once

#include <optional>

#include "core/units.hpp"
#include "tasks/run_options.hpp"
#include "tasks/train.hpp"
#include "tasks/training_data.hpp"
#include "tasks/warm_start.hpp"

namespace rankfold {

/// What `train` and `tune` share: the output and its lock, the ratings, and the checkpoints.
/// Every member is collective.
class TrainingJob {
 public:
  /// Takes the RunOptions out of the request's settings, checks and locks the output, and looks for
  /// an earlier run to take options from.
  TrainingJob(const Job& job, TrainRequest& request, bool is_search);

  [[nodiscard]] const RunOptions& options() const { return options_; }

  /// The options that stand in for those not given: those of the finished model that may not be
  /// overwritten, or else of the checkpoint, or else of the --init model.
  [[nodiscard]] const Settings& inherited() const { return inherited_; }

  /// Loads the ratings, which completes run(). The options of a `search` join its identity.
  void load(const Plan& plan, Settings search = {});

  [[nodiscard]] const RatingSummary& data() const { return ratings_.summary; }
  [[nodiscard]] const RunRecord& run() const { return run_; }

  /// The result, if the output is the finished model of this very job. Refuses any other output
  /// that may not be overwritten.
  std::optional<TrainResult> finished();

  /// Refuses a job that would lose what its output holds, or whose files would not fit on the disk
  /// when trained by its `largest` plan.
  void check_start(const Plan& largest);

  const CheckpointFolder& folder();

  /// Trains with the given fold, or else the validation file, held out, and returns the validation
  /// error of each stage. `name` sets its checkpoints apart.
  std::vector<double> try_out(const Plan& plan, std::optional<HoldoutRule> fold,
                              const std::string& name);

  /// Trains and writes the model. With `validated`, --holdout or --validation applies.
  TrainResult train(const Plan& plan, bool validated);

 private:
  void claim_output();
  void inherit(bool is_search);
  [[nodiscard]] std::string identify_added_ratings(const Plan& plan) const;
  void check_fit(const RatingSummary& data, const Plan& plan);
  void load_validation(const Plan& plan);
  void note_start(const Plan& plan, const Model& model, const Engine& engine) const;
  Trainer trainer(const Plan& plan, const Model& model, TrainingData& data,
                  Checkpoints& checkpoints);

  const Job& job_;
  const TrainRequest& request_;
  Settings given_;
  RunOptions options_;
  Destination output_;
  bool replaces_ratings_ = false;  ///< The output is a model among RATINGS.
  Stopwatch clock_;
  std::optional<JobLock> lock_;
  std::optional<ModelRecord> existing_;
  Timekeeper timekeeper_;
  bool reads_text_;
  JobCost cost_{};
  LoadedRatings ratings_;
  std::optional<RatingMatrix> validation_;
  std::unique_ptr<WarmStart> warm_start_;
  Settings inherited_;
  RunRecord run_;
  std::optional<CheckpointFolder> folder_;
};

}  // namespace rankfold
