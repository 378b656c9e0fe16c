#pragma once

#include <optional>
#include <string>

#include "core/units.hpp"
#include "platform/notifier.hpp"

namespace rankfold {

/// When a job checkpoints, and when it stops early.
struct Limits {
  bool can_resume = false;        ///< Otherwise there are no checkpoints, and none of these apply.
  Count checkpoint_sweeps = 0;    ///< Checkpoint every so many sweeps, unless zero,
  double checkpoint_seconds = 0;  ///< or after this much time, unless zero.
  std::optional<double> seconds;  ///< Since the call began.
  std::optional<Count> sweeps;    ///< In this call.

  /// Whether they call for any checkpoint.
  [[nodiscard]] bool expect_checkpoints() const {
    return checkpoint_sweeps > 0 || checkpoint_seconds > 0 || seconds || sweeps;
  }
};

/// Makes the decisions that depend on clocks and listeners, so that all ranks make the same ones.
class Timekeeper {
 public:
  /// Time counts from here. Inside a Slurm job, its end becomes a limit too.
  Timekeeper(const Communicator& comm, Notifier notify, Limits limits);

  struct Verdict {
    bool checkpoint = false;
    std::string stop_reason;  ///< Empty to go on.
  };

  /// What to do after a sweep that took `seconds`. Only one that `is_counted` brings the limit on
  /// sweeps nearer. Collective.
  Verdict after_sweep(double seconds, bool is_counted = true);

  void note_checkpoint(double seconds);

  [[nodiscard]] double elapsed() const { return clock_.seconds(); }
  [[nodiscard]] bool can_resume() const { return limits_.can_resume; }

 private:
  Communicator comm_;
  Notifier notify_;
  Limits limits_;
  Stopwatch clock_;
  std::optional<double> job_end_;
  Count sweeps_ = 0;
  Count counted_sweeps_ = 0;
  double longest_sweep_ = 0;
  double longest_checkpoint_ = 0;
  double last_checkpoint_at_ = 0;
};

}  // namespace rankfold
