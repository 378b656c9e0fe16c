#pragma once

#include <string>

#include "inference/trained_model.hpp"

namespace rankfold {

struct TrainingState {
  Progress progress;
  Part current;                      ///< Empty between stages.
  Part best;                         ///< Empty unless the best sweep so far is an earlier one.
  Part mean;                         ///< Of the sweeps in the latest window, if there is one.
  Part interest;                     ///< Empty until the last stage is over.
  std::uint32_t planned_sweeps = 0;  ///< The sweeps of a resumed checkpoint, if they are known.
};

/// What one training run keeps on its way to a model. Every member is collective.
class Checkpoints {
 public:
  struct Run {
    RunRecord record;
    std::string trial;  ///< The trial_key() in a search; empty for the run that gives the model.
    const Method& method;
    std::shared_ptr<const Ratings> ratings;
    const PerSide<std::vector<Count>>& weights;  ///< Of the rows in the fallbacks.
    bool holds_parts = false;                    ///< Finished parts have room in memory.
  };

  virtual ~Checkpoints() = default;

  /// The newest state that is whole, parts included; a fresh one if there is none.
  virtual TrainingState resume() = 0;

  /// Stores the state and all parts kept so far, whose fingerprints it notes in the progress.
  virtual void save(TrainingState& state) = 0;

  /// Takes the next part of the model, and notes it in `progress`.
  virtual void keep_part(const Part& part, Progress& progress) = 0;

  /// Makes the model of the parts kept and those in `state`, and then gives up all else.
  virtual ModelSource finish(const ModelRecord& record, TrainingState state) = 0;
};

}  // namespace rankfold
