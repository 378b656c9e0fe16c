#pragma once

#include <span>
#include <vector>

#include "formats/hdf5/progress.hpp"

namespace rankfold {

/// When a stage ends, and when a sampler keeps a sample.
struct Schedule {
  std::uint32_t sweeps = 0;
  double tolerance = 0;        ///< The objective fell by less than this share; zero for never.
  std::uint32_t patience = 0;  ///< This many sweeps did not lower the validation error; likewise.
  bool keeps_best = true;      ///< Otherwise only a stage's last sweep is validated, and kept.

  /// Whether a stage ends with the last sweep of `curve`. `best` is that stage's sweep with the
  /// least validation error, or zero.
  [[nodiscard]] bool ends_stage(std::span<const SweepRecord> curve, std::uint32_t best) const;

  /// The sweeps, up to `done`, after which a sample is kept. A sampler discards the first fifth of
  /// its sweeps and spreads its samples over the rest. The very last sweep is always a sample, and
  /// is not listed: 4 samples from 20 sweeps give 8, 12 and 16.
  [[nodiscard]] std::vector<Count> sample_sweeps(Count samples, Count done) const;

  /// Makes progress that was made under another number of sweeps (zero if that is not known) what
  /// it would be under this one. Refuses where the two runs have already parted.
  void adopt(Progress& progress, std::uint32_t earlier_sweeps, Count samples) const;
};

}  // namespace rankfold
