#pragma once

#include <span>
#include <vector>

#include "models/stages.hpp"
#include "store/progress.hpp"

namespace rankfold {

/// When a stage ends.
struct StoppingRule {
  std::uint32_t sweeps = 0;
  double tolerance = 0;        ///< The objective fell by less than this share; zero for never.
  std::uint32_t patience = 0;  ///< This many sweeps did not lower the validation error; likewise.
  std::uint32_t opening = 0;   ///< Both apply only once two sweeps have followed this many.
  bool keeps_best = true;      ///< Otherwise only a stage's last sweep is validated, and kept.

  /// Whether a stage ends with the last sweep of `curve`. `best` is that stage's sweep with the
  /// least validation error, or zero.
  [[nodiscard]] bool ends_stage(std::span<const SweepRecord> curve, std::uint32_t best) const;

  /// Makes progress that was made under another number of sweeps (zero if that is not known) what
  /// it would be under this one. Refuses where the two runs have already parted.
  void adopt(Progress& progress, std::uint32_t earlier_sweeps, const Stages& stages) const;
};

}  // namespace rankfold
