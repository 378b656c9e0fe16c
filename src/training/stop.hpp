#pragma once

#include <optional>
#include <string>

#include "comm/communicator.hpp"

namespace rankfold {

/// From now on, USR1, TERM, INT and HUP ask training to stop instead of ending the process. An INT
/// that comes over a second after the first does end it, and under nohup HUP stays ignored.
void catch_stop_signals();

/// When a job checkpoints, and when it stops early.
struct Limits {
  Count checkpoint_sweeps = 0;      ///< Checkpoint every so many sweeps, unless zero,
  double checkpoint_seconds = 300;  ///< or after this much time, unless zero.
  std::optional<double> seconds;    ///< Since the program started.
  std::optional<Count> sweeps;      ///< In this run of the program.

  /// Whether they call for any checkpoint.
  [[nodiscard]] bool expect_checkpoints() const {
    return checkpoint_sweeps > 0 || checkpoint_seconds > 0 || seconds || sweeps;
  }
};

/// Makes the decisions that depend on clocks and signals, so that all ranks make the same ones.
class Timekeeper {
 public:
  /// Inside a Slurm job, its end becomes a limit too. Collective.
  Timekeeper(const Communicator& comm, Limits limits);

  struct Verdict {
    bool checkpoint = false;
    std::string stop_reason;  ///< Empty to go on.
  };

  /// What to do after a sweep that took `seconds`. Collective.
  Verdict after_sweep(double seconds);

  void note_checkpoint(double seconds);

 private:
  Communicator comm_;
  Limits limits_;
  std::optional<double> job_end_;
  Count sweeps_ = 0;
  double longest_sweep_ = 0;
  double longest_checkpoint_ = 0;
  double last_checkpoint_at_ = 0;
};

}  // namespace rankfold
