#include "training/stop.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "core/units.hpp"

namespace rankfold {
namespace {

const Stopwatch since_start;
std::atomic<int> caught_signal = 0;
std::atomic<double> first_interrupt = -1;

struct StopSignal {
  int number;
  const char* name;
};
constexpr std::array<StopSignal, 4> stop_signals{
    {{SIGUSR1, "USR1"}, {SIGTERM, "TERM"}, {SIGINT, "INT"}, {SIGHUP, "HUP"}}};

void note_signal(int signal) {
  caught_signal = signal;
  if (signal != SIGINT) return;
  // Some launchers deliver one interrupt twice, which is not yet a user who insists.
  const double now = since_start.seconds();
  if (first_interrupt < 0) first_interrupt = now;
  if (now - first_interrupt < 1) return;
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

/// The seconds until this Slurm job is killed, if this is one and it has a limit.
std::optional<double> slurm_seconds_left() {
  const char* job = std::getenv("SLURM_JOB_ID");
  if (job == nullptr || !parse_count(job)) return std::nullopt;
  // Slurm sets the end time from version 23.02 on. Before that, the controller has to be asked.
  if (const char* end = std::getenv("SLURM_JOB_END_TIME"); end != nullptr && parse_number(end)) {
    return std::difftime(std::atoll(end), std::time(nullptr));
  }
  FILE* squeue = popen("timeout 20 squeue -h -j \"$SLURM_JOB_ID\" -o '%A %L' 2>/dev/null", "r");
  if (squeue == nullptr) return std::nullopt;
  // The id of an array's last task also names the whole array, so there may be several lines.
  std::optional<double> left;
  std::array<char, 64> id{};
  std::array<char, 64> time{};
  while (std::fscanf(squeue, "%63s %63s", id.data(), time.data()) == 2) {
    if (std::string_view(id.data()) == job) left = parse_duration(time.data());
  }
  pclose(squeue);
  return left;
}

}  // namespace

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  for (const StopSignal& signal : stop_signals) {
    struct sigaction before{};
    sigaction(signal.number, nullptr, &before);
    if (signal.number != SIGHUP || before.sa_handler != SIG_IGN)
      sigaction(signal.number, &action, nullptr);
  }
  // The same Ctrl-C or hang-up ends a `tee` that reads the progress, before the checkpoint is safe.
  std::signal(SIGPIPE, SIG_IGN);
}

Timekeeper::Timekeeper(const Communicator& comm, Limits limits) : comm_(comm), limits_(limits) {
  if (const auto left = comm.is_root() ? slurm_seconds_left() : std::nullopt) {
    // Leave the job script time to requeue.
    job_end_ = since_start.seconds() + *left - std::clamp(*left / 20, 10.0, 60.0);
  }
}

Timekeeper::Verdict Timekeeper::after_sweep(double seconds) {
  ++sweeps_;
  longest_sweep_ = std::max(longest_sweep_, seconds);
  const Count signal = comm_.max(static_cast<Count>(caught_signal.load()));
  const double now = since_start.seconds();

  // Rank 0's clock decides. Going on means one more sweep and a checkpoint, with room to spare.
  Verdict verdict;
  const double done_by =
      now + 1.5 * longest_sweep_ + 2 * std::max(longest_checkpoint_, longest_sweep_);
  verdict.stop_reason = comm_.from_root([&]() -> std::string {
    for (const StopSignal& known : stop_signals) {
      if (signal == static_cast<Count>(known.number)) return std::string("signal ") + known.name;
    }
    if (limits_.sweeps && sweeps_ >= *limits_.sweeps) return "--stop-after";
    if (limits_.seconds && done_by > *limits_.seconds) return "--time-limit";
    return job_end_ && done_by > *job_end_ ? "the Slurm job is about to end" : "";
  });
  const bool is_due =
      (limits_.checkpoint_sweeps > 0 && sweeps_ % limits_.checkpoint_sweeps == 0) ||
      (limits_.checkpoint_seconds > 0 && now - last_checkpoint_at_ >= limits_.checkpoint_seconds);
  verdict.checkpoint = comm_.any(is_due) || !verdict.stop_reason.empty();
  return verdict;
}

void Timekeeper::note_checkpoint(double seconds) {
  longest_checkpoint_ = std::max(longest_checkpoint_, seconds);
  last_checkpoint_at_ = since_start.seconds();
}

}  // namespace rankfold
