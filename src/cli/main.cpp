#include <csignal>

#include "cli/parser.hpp"
#include "comm/session.hpp"
#include "platform/launch.hpp"
#include "training/stop.hpp"

int main(int argc, char** argv) {
  using namespace rankfold;
  const std::vector<std::string> words(argv + 1, argv + argc);
  // Before MPI starts, which can take long: a signal would kill a rank that has no handler yet.
  for (const cli::Command& command : cli::commands()) {
    if (command.stops_on_signal && !words.empty() && words[0] == command.name) catch_stop_signals();
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit becomes an ordinary write error.

  return run_mpi_program([&](const Communicator& world) {
    refuse_unconnected_tasks(world);
    unbind_colliding_threads(world);
    if (auto invocation = cli::parse(world, words)) {
      const Job job(world, invocation->arguments.options);
      invocation->command->run(job, invocation->arguments);
    }
    return ExitCode::done;
  });
}
