#include <csignal>

#include "cli/parser.hpp"
#include "comm/session.hpp"
#include "platform/launch.hpp"
#include "platform/signals.hpp"

int main(int argc, char** argv) {
  using namespace rankfold;
  const std::vector<std::string> words(argv + 1, argv + argc);
  // Before MPI starts, which can take long: a signal would kill a rank that has no handler yet.
  for (const cli::Command& command : cli::commands()) {
    if (command.stops_on_signal && !words.empty() && words[0] == command.name) catch_stop_signals();
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit becomes an ordinary write error.

  return run_mpi_program([&](const Communicator& world) {
    const SpellingScope flags(cli::spell_flag);
    refuse_unconnected_tasks(world);
    unbind_colliding_threads(world);
    if (auto invocation = cli::parse(world, words)) cli::run(world, *invocation);
    return ExitCode::done;
  });
}
