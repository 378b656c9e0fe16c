#pragma once

#include "training/cost/disk_cost.hpp"
#include "training/cost/memory_cost.hpp"
#include "training/loop/timekeeper.hpp"
#include "training/train.hpp"

namespace rankfold {

enum class Purpose { model, search, dry_run };

/// The options of `train` and `tune` that are not the model's.
struct RunOptions {
  std::optional<Path> output;  ///< None for a model in memory.
  bool overwrite;
  Path checkpoint_folder;
  Path log;  ///< Empty for none.
  bool has_validation;
  bool includes_seen;  ///< Validation keeps the pairs that are trained on.
  double holdout;      ///< Zero for none.
  bool history;
  bool forces_allgather;
  Limits limits;
  Settings given;  ///< What the call names, but for its output.

  /// A dry run plans for a file, whether it names one or not.
  RunOptions(OptionReader& reader, const TrainRequest& request, Purpose purpose);

  /// Takes those that are not given from the options of an earlier run.
  void inherit(const Settings& earlier);

  [[nodiscard]] bool is_validated() const { return holdout > 0 || has_validation; }

  [[nodiscard]] MemoryUse memory_use(const RatingSummary& data, const Components& components,
                                     Count sweeps) const;

  [[nodiscard]] DiskCost disk_cost(const RatingSummary& data, const Components& components,
                                   Count id_bytes, Count sweeps) const;
};

}  // namespace rankfold
