#pragma once

#include "training/restart/checkpoints.hpp"
#include "training/run_options.hpp"

namespace rankfold {

/// Where a run's model goes, and what is found there of earlier runs: a file with its lock and its
/// checkpoints, or else memory, which has no past. Every member is collective.
class RunOutput {
 public:
  /// Checks and locks any file that `options` name. They have to outlive this.
  RunOutput(const Runtime& ranks, const RunOptions& options, const TrainRequest& request);

  /// Whether the model will replace this file.
  [[nodiscard]] bool replaces(const Path& path) const;

  /// The options of a finished model that may not be overwritten, or else of a checkpoint.
  std::optional<Settings> earlier_options(Purpose purpose);

  /// The model, if this very run has already made it. Refuses any other that may not be
  /// overwritten.
  std::optional<ModelSource> finished(const RunRecord& run);

  /// Fails if the run's files would not fit.
  void check_room(const DiskCost& disk) {
    if (options_.output) disk.check_room(runtime_.comm, path_, folder());
  }

  Checkpoints checkpoints(Checkpoints::Run run) {
    return {runtime_, options_.output ? &folder() : nullptr, destination_, std::move(run)};
  }

  /// The finished trials of a search. Saving them ends the checkpoints of the `newest`.
  TrialErrors load_trials(const RunRecord& run);
  void save_trials(const RunRecord& run, const TrialErrors& trials, const std::string& newest);

 private:
  struct Existing {
    RunRecord run;
    std::uint64_t fingerprint;
  };

  const CheckpointFolder& folder();

  const Runtime& runtime_;
  const RunOptions& options_;
  Path path_;
  Destination destination_;
  std::optional<JobLock> lock_;
  std::optional<Existing> existing_;
  std::optional<CheckpointFolder> folder_;
};

}  // namespace rankfold
