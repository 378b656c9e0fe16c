#pragma once

#include "training/restart/checkpoints.hpp"
#include "training/run_options.hpp"

namespace rankfold {

enum class Purpose { model, search };

/// Where a run's model goes, and what is found there of earlier runs. As it stands, this is memory,
/// which has no past. Every member is collective.
class TrainingOutput {
 public:
  explicit TrainingOutput(const Runtime& ranks) : runtime(ranks) {}
  virtual ~TrainingOutput() = default;

  /// Whether the model will replace this file.
  [[nodiscard]] virtual bool replaces(const Path& /*path*/) const { return false; }

  /// The options of a finished model that may not be overwritten, or else of a checkpoint.
  virtual std::optional<Settings> earlier_options(Purpose /*purpose*/) { return std::nullopt; }

  /// The model, if this very run has already made it. Refuses any other that may not be
  /// overwritten.
  virtual std::optional<ModelSource> finished(const RunRecord& /*run*/) { return std::nullopt; }

  /// Fails if the run's files would not fit.
  virtual void check_room(const DiskCost& /*disk*/) {}

  virtual std::unique_ptr<Checkpoints> checkpoints(Checkpoints::Run run);

  /// The finished trials of a search. Saving them ends the checkpoints of the `newest`.
  virtual TrialErrors load_trials(const RunRecord& /*run*/) { return {}; }
  virtual void save_trials(const RunRecord& /*run*/, const TrialErrors& /*trials*/,
                           const std::string& /*newest*/) {}

 protected:
  const Runtime& runtime;
};

/// Checks and locks the file that `options` name. They have to outlive the result.
std::unique_ptr<TrainingOutput> claim_file(const Runtime& runtime, const RunOptions& options,
                                           const TrainRequest& request);

}  // namespace rankfold
