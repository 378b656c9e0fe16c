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
  /// Checks the output, and then loads the ratings. `kind` joins the job's identity.
  TrainingJob(const Job& job, const TrainRequest& request, RunOptions options, const Plan& plan,
              Settings kind = {});

  [[nodiscard]] const RatingSummary& data() const { return ratings_.summary; }

  /// Everything that decides the result of this job, except the number of sweeps.
  [[nodiscard]] const Settings& identity() const { return identity_; }

  /// The result, if the output is the finished model of this very job. Refuses any other output
  /// that may not be overwritten.
  std::optional<TrainResult> finished();

  const CheckpointFolder& folder();

  /// Trains with the given fold, or else the validation file, held out, and returns the validation
  /// error of each stage. `name` sets its checkpoints apart.
  std::vector<double> try_out(const Plan& plan, std::optional<HoldoutRule> fold,
                              const std::string& name);

  /// Trains and writes the model. With `validated`, --holdout or --validation applies.
  TrainResult train(const Plan& plan, bool validated);

 private:
  void check_fit(const RatingSummary& data, const Plan& plan);
  void load_validation(const Plan& plan);
  [[nodiscard]] Settings finished_identity() const;
  void note_start(const Plan& plan, const Model& model) const;
  Trainer trainer(const Plan& plan, const Model& model, TrainingData& data,
                  Checkpoints& checkpoints);

  const Job& job_;
  const TrainRequest& request_;
  RunOptions options_;
  Stopwatch clock_;
  std::optional<JobLock> lock_;
  std::optional<ModelRecord> existing_;
  Timekeeper timekeeper_;
  bool reads_text_;
  MemoryCost cost_{};
  LoadedRatings ratings_;
  std::optional<RatingMatrix> validation_;
  std::unique_ptr<WarmStart> warm_start_;
  Settings identity_;
  Count sweeps_;
  std::optional<CheckpointFolder> folder_;
};

}  // namespace rankfold
