#pragma once

#include "platform/files.hpp"
#include "tasks/cost.hpp"
#include "tasks/job.hpp"
#include "training/disk_cost.hpp"
#include "training/stop.hpp"

namespace rankfold {

/// The options of `train` and `tune` that are not the model's.
struct RunOptions {
  Path validation;
  double holdout = 0;
  Path init;
  Path log;
  Path checkpoint_folder;
  bool history;
  bool forces_allgather;
  Limits limits;

  /// Takes them out of `settings`.
  RunOptions(Settings& settings, const Path& model);

  /// Takes those that are not `given` from the options of an earlier run.
  void inherit(const Settings& earlier, const Settings& given);

  [[nodiscard]] bool is_validated() const { return holdout > 0 || !validation.empty(); }

  [[nodiscard]] Workload workload(const RatingSummary& data, const Model& model,
                                  bool reads_text) const;

  [[nodiscard]] DiskCost disk_cost(const RatingSummary& data, const Model& model, Count id_bytes,
                                   Count sweeps) const;
};

}  // namespace rankfold
