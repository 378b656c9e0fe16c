#pragma once

#include <string>

#include "data/dictionary.hpp"
#include "data/rating_summary.hpp"
#include "models/components.hpp"
#include "training/restart/checkpoint_folder.hpp"

namespace rankfold {

/// A training job, as far as the size of its files goes.
struct DiskUse {
  const RatingSummary& data;
  const Components& components;
  Count id_bytes;    ///< Of all users and items.
  Count sweeps;      ///< A sampler keeps no more samples than this.
  bool history;      ///< The model keeps its ratings.
  bool keeps_best;   ///< A checkpoint holds the factors twice.
  bool checkpoints;  ///< Some are to be expected.
};

/// The length of all ids together. Collective.
Count id_bytes(const Communicator& comm, const PerSide<Dictionary>& ids);

/// The bytes that a training job writes.
struct DiskCost {
  double model = 0;
  double checkpoint = 0;  ///< One of them.
  double kept_parts = 0;  ///< Layers or samples that a checkpoint puts in its folder.

  /// What the scratch files of rank 0's node have yet to take.
  struct {
    Path folder;  ///< Empty if training needs none.
    double peak = 0;
    double lasting = 0;
  } scratch;

  explicit DiskCost(const DiskUse& job);

  /// The most in the checkpoint folder: the oldest of three goes only when the newest is whole.
  [[nodiscard]] double in_folder() const { return kept_parts + 3 * checkpoint; }

  /// The most at any time. The last two checkpoints stay until the model is whole.
  [[nodiscard]] double peak() const {
    return std::max(in_folder(), kept_parts + 2 * checkpoint + model);
  }

  /// For the start-up summary.
  [[nodiscard]] std::string describe() const;

  /// Fails if the file systems of the model and the checkpoints lack the room. Collective.
  void check_room(const Communicator& comm, const Path& output,
                  const CheckpointFolder& folder) const;
};

}  // namespace rankfold
