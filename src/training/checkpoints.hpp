#pragma once

#include <string>

#include "formats/hdf5/part_file.hpp"
#include "training/checkpoint_folder.hpp"

namespace rankfold {

struct TrainingState {
  Progress progress;
  Part current;                      ///< Empty between stages.
  Part best;                         ///< Empty unless the best sweep so far is an earlier one.
  std::uint32_t planned_sweeps = 0;  ///< The --sweeps of a resumed checkpoint, if that is known.
};

/// The checkpoints of one training run: its last two states, and the parts that it has finished,
/// each of which is written once. Every member is collective.
class Checkpoints {
 public:
  struct Run {
    RunRecord record;
    std::string prefix;  ///< Keeps the files of several runs in one folder apart.
    const Model& model;
    const PerSide<Dictionary>& ids;
  };

  Checkpoints(const Communicator& comm, const CheckpointFolder& folder, Run run);

  /// The newest state that is whole, parts included; a fresh one if there is none.
  TrainingState resume(const Console& console);

  void save(const TrainingState& state);

  /// Removes the states, and then the parts that `progress` lists.
  void remove(const Progress& progress) const;

  /// Stores the next part of the model, and notes it in `progress`.
  void keep_part(const Part& part, Progress& progress) const;

  /// Writes a part into a model, as it is in memory or from where keep_part() put it.
  void write_part(Hdf5Writer& model, const Part& part, std::size_t index) const;
  void copy_part(Hdf5Writer& model, std::size_t index) const;

 private:
  [[nodiscard]] std::string part_name(std::size_t index) const;
  [[nodiscard]] bool has_parts(const Progress& progress) const;
  [[nodiscard]] std::vector<std::string> states() const;

  Communicator comm_;
  const CheckpointFolder& folder_;
  Run run_;
  std::string newest_;  ///< The last state that is known to be whole.
};

}  // namespace rankfold
