#include "training/loop/timekeeper.hpp"

#include "core/spelling.hpp"
#include "platform/slurm.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {

Timekeeper::Timekeeper(const Communicator& comm, Notifier notify, Limits limits)
    : comm_(comm), notify_(std::move(notify)), limits_(limits) {
  if (const auto left = comm.is_root() && limits.can_resume ? slurm_seconds_left() : std::nullopt) {
    // Leave the job script time to requeue.
    job_end_ = elapsed() + *left - std::clamp(*left / 20, 10.0, 60.0);
  }
}

Timekeeper::Verdict Timekeeper::after_sweep(double seconds, bool is_counted) {
  ++sweeps_;
  counted_sweeps_ += is_counted ? 1 : 0;
  longest_sweep_ = std::max(longest_sweep_, seconds);
  const std::string asked = notify_.stop_reason();
  const double now = elapsed();

  // Rank 0's clock decides. Going on means one more sweep and a checkpoint, with room to spare.
  Verdict verdict;
  const double done_by =
      now + 1.5 * longest_sweep_ + 2 * std::max(longest_checkpoint_, longest_sweep_);
  const auto stop_reason = [&]() -> std::string {
    if (!asked.empty()) return std::string(asked);
    if (limits_.sweeps && counted_sweeps_ >= *limits_.sweeps)
      return fmt::format("{}", option::stop_after);
    if (limits_.seconds && done_by > *limits_.seconds) return fmt::format("{}", option::time_limit);
    return job_end_ && done_by > *job_end_ ? "the Slurm job is about to end" : "";
  };
  const bool is_due =
      (limits_.checkpoint_sweeps > 0 && sweeps_ % limits_.checkpoint_sweeps == 0) ||
      (limits_.checkpoint_seconds > 0 && now - last_checkpoint_at_ >= limits_.checkpoint_seconds);
  if (comm_.is_root()) verdict.stop_reason = stop_reason();
  const Count most = comm_.max(verdict.stop_reason.empty() ? Count{is_due} : 2);
  if (most == 2) comm_.broadcast(verdict.stop_reason);
  verdict.checkpoint = most > 0;
  return verdict;
}

void Timekeeper::note_checkpoint(double seconds) {
  longest_checkpoint_ = std::max(longest_checkpoint_, seconds);
  last_checkpoint_at_ = elapsed();
}

}  // namespace rankfold
