#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// One line of the learning curve.
struct SweepRecord {
  std::uint32_t stage = 0;  ///< From zero.
  std::uint32_t sweep = 0;  ///< From one, within the stage.
  double objective = 0;
  double training_error = 0;
  std::optional<double> validation_error{};
  double compute_seconds = 0;
  double exchange_seconds = 0;
  double io_seconds = 0;
  Count bytes_exchanged = 0;  ///< Received by all ranks together.

  [[nodiscard]] double seconds() const { return compute_seconds + exchange_seconds + io_seconds; }
};

/// How far training has come. With the factors, it is all that a restart needs.
struct Progress {
  std::uint32_t stage = 0;         ///< Those of further components follow the main one's.
  std::uint32_t sweep = 0;         ///< Sweeps done in this stage.
  std::uint32_t best_sweep = 0;    ///< The one with the least validation error; zero if none.
  std::uint32_t later_sweeps = 0;  ///< Those of further components, which the next two leave out.
  std::vector<SweepRecord> curve;
  std::vector<SweepRecord> kept;     ///< For each finished stage, the sweep that it kept.
  std::vector<std::uint64_t> parts;  ///< The fingerprint of each kept part; zero if in no file.

  /// The record of a sweep in this stage, counted from one.
  [[nodiscard]] const SweepRecord& record_of(std::uint32_t number) const {
    return curve[curve.size() - 1 - (sweep - number)];
  }
};

}  // namespace rankfold
