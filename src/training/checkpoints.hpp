#pragma once

#include <optional>
#include <string>

#include "core/settings.hpp"
#include "formats/hdf5/part_file.hpp"
#include "formats/hdf5/progress.hpp"
#include "platform/console.hpp"

namespace rankfold {

/// The folder of a job's checkpoints, locked while this lives and removed if it ends up empty.
/// Only checkpoint files are ever deleted from it. Every member is collective.
class CheckpointFolder {
 public:
  CheckpointFolder(const Communicator& comm, Path path);
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;
  ~CheckpointFolder();

  /// The path of the checkpoint called `name`.
  [[nodiscard]] Path file(const std::string& name) const;

  /// The names that start with `prefix`, in ascending order.
  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const;

  void remove(const std::string& name) const;
  void remove_all(const std::string& prefix = {}) const;

  /// Removes everything, unless some checkpoint belongs to another run.
  void remove_run(const Settings& identity, const Console& console) const;

  /// The checkpoint called `name`, or nothing, with a note, if it is damaged.
  [[nodiscard]] std::optional<Hdf5Reader> open(const std::string& name,
                                               const Console& console) const;

  /// Starts to write a checkpoint of the run that `identity` describes.
  [[nodiscard]] std::unique_ptr<Hdf5Writer> create(const std::string& name,
                                                   const Settings& identity) const;

  /// Refuses a checkpoint of another run, naming the difference.
  void expect_run(const Hdf5Reader& checkpoint, const Settings& identity) const;

 private:
  Communicator comm_;
  Path path_;
  std::optional<JobLock> lock_;
};

struct TrainingState {
  Progress progress;
  Part current;  ///< Empty between stages.
  Part best;     ///< Empty unless the best sweep so far is an earlier one.
};

/// The checkpoints of one training run: its last two states, and the parts that it has finished,
/// each of which is written once. Every member is collective.
class Checkpoints {
 public:
  struct Run {
    Settings identity;   ///< Everything that decides the result, except the number of sweeps.
    std::string prefix;  ///< Keeps the files of several runs in one folder apart.
    const Model& model;
    const PerSide<Dictionary>& ids;
  };

  Checkpoints(const Communicator& comm, const CheckpointFolder& folder, Run run);

  /// The newest state that is whole, parts included; a fresh one if there is none.
  TrainingState resume(const Console& console);

  void save(const TrainingState& state);

  /// Stores the next part of the model, and notes it in `progress`.
  void keep_part(const Part& part, Progress& progress) const;

  /// Writes a part into a model, as it is in memory or from where keep_part() put it.
  void write_part(Hdf5Writer& model, const Part& part, std::size_t index) const;
  void copy_part(Hdf5Writer& model, std::size_t index) const;

 private:
  [[nodiscard]] std::string part_name(std::size_t index) const;
  [[nodiscard]] bool has_parts(const Progress& progress, const Console& console) const;

  Communicator comm_;
  const CheckpointFolder& folder_;
  Run run_;
  std::string newest_;  ///< The last state that is known to be whole.
};

}  // namespace rankfold
