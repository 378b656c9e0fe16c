#pragma once

#include "inference/trained_model.hpp"
#include "training/restart/checkpoint_folder.hpp"

namespace rankfold {

/// With the parts that are finished, all that training needs to go on.
struct Snapshot {
  Progress progress;
  Part current;                      ///< Empty between stages.
  Part best;                         ///< Empty unless the best sweep so far is an earlier one.
  Part mean;                         ///< Of the sweeps in the latest window, if there is one.
  std::uint32_t planned_sweeps = 0;  ///< The sweeps of a resumed checkpoint, if they are known.
};

/// What one run keeps on its way to a model: its last two snapshots and its finished parts, each of
/// which is written once, in a folder. Where there is room, parts wait in memory until a snapshot
/// needs them, so that a run without a checkpoint writes only its model. Every member is
/// collective.
class Checkpoints {
 public:
  struct Run {
    RunRecord record;
    std::string trial;  ///< The trial_key() in a search; empty for the run that gives the model.
    const Components& components;
    std::shared_ptr<const Ratings> ratings;
    PerSide<std::span<const Count>> weights;  ///< Of the rows in the fallbacks.
    bool holds_parts = false;                 ///< Finished parts have room in memory.
  };

  /// Without a `folder` there are no snapshots, and the model stays in memory.
  Checkpoints(const Runtime& runtime, const CheckpointFolder* folder, Destination model, Run run);

  /// The newest snapshot that is whole, parts included; a fresh one if there is none.
  Snapshot resume();

  /// Stores a snapshot and all parts kept so far, whose fingerprints it notes in the progress.
  void save(Snapshot& state);

  /// Takes the next part of the model, and notes it in `progress`.
  void keep_part(Part part, Progress& progress);

  /// Makes the model of the parts kept and the `last`, and then gives up all else. That of a trial
  /// is in memory, and leaves its files to the search.
  ModelSource finish(ModelRecord record, Part last);

  /// How the names of a trial's files start, to keep them apart from all others.
  static std::string prefix_of(const std::string& trial);

 private:
  /// Gives a part its own file, and returns that file's fingerprint.
  [[nodiscard]] std::uint64_t store_part(const Part& part, std::size_t index) const;

  /// Writes a finished part into a file, as it is in memory or from where store_part() put it.
  void write_finished(Hdf5Writer& model, const Part& part, std::size_t index) const;
  void copy_finished(Hdf5Writer& model, std::size_t index) const;

  /// That of a part of a snapshot, which has the tables of its stage.
  [[nodiscard]] PartSpec spec_in(const char* group, std::size_t stage) const;

  [[nodiscard]] std::string part_name(std::size_t index) const;
  [[nodiscard]] bool has_parts(const Progress& progress) const;
  [[nodiscard]] std::vector<std::string> states() const;

  Communicator comm_;
  Notifier notify_;
  const CheckpointFolder* folder_;
  Destination model_;
  Run run_;
  std::vector<PartSpec> specs_;
  std::string prefix_ = prefix_of(run_.trial);
  std::string newest_;         ///< The last snapshot that is known to be whole.
  std::vector<Part> waiting_;  ///< The latest parts, which are in no file yet.
};

}  // namespace rankfold
