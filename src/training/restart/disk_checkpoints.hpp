#pragma once

#include "platform/runtime.hpp"
#include "training/restart/checkpoint_folder.hpp"
#include "training/restart/checkpoints.hpp"

namespace rankfold {

/// A run's last two states and its finished parts, each of which is written once, in a folder.
/// Where there is room, parts wait in memory until a state needs them, so that a run without a
/// checkpoint writes only its model.
class DiskCheckpoints final : public Checkpoints {
 public:
  DiskCheckpoints(const Runtime& runtime, const CheckpointFolder& folder, Destination model,
                  Run run);

  TrainingState resume() override;
  void save(TrainingState& state) override;
  void keep_part(const Part& part, Progress& progress) override;
  ModelSource finish(const ModelRecord& record, TrainingState state) override;

  /// How the names of a trial's files start, to keep them apart from all others.
  static std::string prefix_of(const std::string& trial);

 private:
  /// Gives a part its own file, and returns that file's fingerprint.
  [[nodiscard]] std::uint64_t store_part(const Part& part, std::size_t index) const;

  /// Writes a part into a file, as it is in memory or from where store_part() put it.
  void write_part(Hdf5Writer& model, const Part& part, std::size_t index) const;
  void copy_part(Hdf5Writer& model, std::size_t index) const;

  [[nodiscard]] std::string part_name(std::size_t index) const;
  [[nodiscard]] bool has_parts(const Progress& progress) const;
  [[nodiscard]] std::vector<std::string> states() const;

  Communicator comm_;
  Notifier notify_;
  const CheckpointFolder& folder_;
  Destination model_;
  Run run_;
  std::string prefix_ = prefix_of(run_.trial);
  std::string newest_;         ///< The last state that is known to be whole.
  std::vector<Part> waiting_;  ///< The latest parts, which are in no file yet.
};

}  // namespace rankfold
