#pragma once

#include <optional>
#include <string>

#include "platform/job_lock.hpp"
#include "platform/notifier.hpp"
#include "store/records.hpp"

namespace rankfold {

/// The folder of a job's checkpoints, locked while this lives and removed if it ends up empty.
/// Other runs may keep theirs in it too. Every member is collective.
class CheckpointFolder {
 public:
  // How names start. A search puts a trial's own prefix before those of its states and parts.
  static constexpr const char* state_prefix = "sweep-";
  static constexpr const char* part_prefix = "part-";
  static constexpr const char* trial_prefix = "trial-";
  static constexpr const char* search_name = "tuning";

  CheckpointFolder(const Communicator& comm, const Notifier& notify, const Destination& folder);
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;
  ~CheckpointFolder();

  [[nodiscard]] const Path& path() const { return path_; }

  /// The path of the checkpoint called `name`.
  [[nodiscard]] Path file(const std::string& name) const;

  /// The names that start with `prefix`, in ascending order.
  [[nodiscard]] std::vector<std::string> list(const std::string& prefix) const;

  /// The size of the checkpoints whose names start with `prefix`.
  [[nodiscard]] Count bytes(const std::string& prefix) const;

  /// The checkpoint called `name`. If it is proven damaged, it is set aside and there is none. Any
  /// other failure to read it is thrown, because that may pass.
  [[nodiscard]] std::optional<Hdf5Reader> open(const std::string& name) const;

  /// Gives a checkpoint a name under which no run will use or remove it, and says so.
  void set_aside(const std::string& name, const std::string& reason) const;

  /// The run of the newest whole checkpoint of a search, or else of plain training.
  [[nodiscard]] std::optional<RunRecord> stopped_run(bool is_search) const;

  /// Starts to write a checkpoint of `run`.
  [[nodiscard]] std::unique_ptr<Hdf5Writer> create(const std::string& name,
                                                   const RunRecord& run) const;

  /// The run that wrote a checkpoint. Refuses any other than `run`, naming the difference.
  RunRecord expect_run(const Hdf5Reader& checkpoint, const RunRecord& run) const;

  void remove(const std::string& name) const;

  /// Removes the checkpoints that are proven to be those of `run`, whose model is safe.
  void remove_run(const RunRecord& run) const;

 private:
  Communicator comm_;
  Notifier notify_;
  Path path_;
  Readers readers_;
  std::optional<JobLock> lock_;
};

}  // namespace rankfold
