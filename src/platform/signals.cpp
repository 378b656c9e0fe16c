#include "platform/signals.hpp"

#include <array>
#include <atomic>
#include <csignal>

#include "core/units.hpp"

namespace rankfold {
namespace {

const Stopwatch since_start;
std::atomic<int> last_signal = 0;
std::atomic<double> first_interrupt = -1;

struct StopSignal {
  int number;
  const char* name;
};
constexpr std::array<StopSignal, 4> stop_signals{
    {{SIGUSR1, "USR1"}, {SIGTERM, "TERM"}, {SIGINT, "INT"}, {SIGHUP, "HUP"}}};

void note_signal(int signal) {
  last_signal = signal;
  if (signal != SIGINT) return;
  // Some launchers deliver one interrupt twice, which is not yet a user who insists.
  const double now = since_start.seconds();
  if (first_interrupt < 0) first_interrupt = now;
  if (now - first_interrupt < 1) return;
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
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

std::string_view caught_signal() {
  const auto* found = std::ranges::find(stop_signals, last_signal.load(), &StopSignal::number);
  return found == stop_signals.end() ? "" : found->name;
}

}  // namespace rankfold
