#include "cli/program.hpp"

#include <csignal>

#include "cli/parser.hpp"
#include "comm/session.hpp"
#include "platform/launch.hpp"
#include "platform/signals.hpp"

namespace rankfold::cli {

int run_program(const std::vector<std::string>& words) {
  // Before MPI starts, which can take long: a signal would kill a rank that has no handler yet.
  for (const Command& command : commands()) {
    if (command.stops_on_signal && !words.empty() && words[0] == command.name) catch_stop_signals();
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit becomes an ordinary write error.

  return run_mpi_program([&](const Communicator& world) {
    const SpellingScope flags(spell_flag);
    refuse_unconnected_tasks(world);
    unbind_colliding_threads(world);
    if (auto invocation = parse(world, words)) run(world, *invocation);
    return ExitCode::done;
  });
}

}  // namespace rankfold::cli
