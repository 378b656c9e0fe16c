#include "comm/session.hpp"

#include <cstdio>
#include <cstdlib>

#include "comm/channel.hpp"
#include "comm/native.hpp"

namespace rankfold {
namespace {

/// Settings that the user's environment does not override already.
void configure_open_mpi() {
  // The shared file pointer components, which rankfold does not use, abort on long paths and leave
  // semaphores behind that hang the next run after a kill.
  setenv("OMPI_MCA_sharedfp", "^sm,lockedfile", 0);
  // Without a launcher, start neither a daemon nor the search for a network.
  if (std::getenv("PMIX_RANK") == nullptr && std::getenv("PMI_RANK") == nullptr) {
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
    // Listing the machine's devices would take as long as the rest of the start.
    setenv("HWLOC_COMPONENTS", "-linux:pci,-linux:io", 0);
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    // All such runs would share one session folder, and remove it from under each other.
    setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
    // In a Slurm step, even an interactive one, Open MPI 4 would look for PMI and abort.
    unsetenv("SLURM_STEP_ID");
  }
}

/// A program that owns its job need not wait for ranks that compute for long, or are stuck in
/// another library, only to end.
void abort_if_late(const Error& error, double seconds_waited) {
  constexpr double patience = 10;
  if (seconds_waited < patience) return;
  fmt::print(stderr, "rankfold: {}\n", error.what());
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(error.code()));
}

}  // namespace

bool has_mpi() { return true; }

Communicator duplicate_fortran(int handle) {
  int has_started = 0;
  if (MPI_Initialized(&has_started) != MPI_SUCCESS || has_started == 0)
    fail("rankfold's MPI library is not running; mpi4py must be built with that same one");
  return duplicate(MPI_Comm_f2c(handle));
}

int run_mpi_program(const std::function<ExitCode(const Communicator&)>& program) {
  configure_open_mpi();
  int provided = 0;
  int rank = 0;
  if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided) != MPI_SUCCESS ||
      MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS) {
    fmt::print(stderr, "rankfold: MPI did not start\n");
    return static_cast<int>(ExitCode::failure);
  }
  auto code = ExitCode::done;
  try {
    const Communicator world = duplicate(MPI_COMM_WORLD);
    world.channel()->while_alone = abort_if_late;
    code = world.guarded([&] { return program(world); });
  } catch (const Error& error) {
    // Unlike fmt::print, this does not throw when the terminal has gone.
    if (rank == 0) std::fprintf(stderr, "rankfold: %s\n", error.what());
    code = error.code();
  } catch (const std::exception& error) {
    // The ranks could not even agree on what went wrong.
    fmt::print(stderr, "rankfold: rank {}: {}\n", rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, static_cast<int>(ExitCode::failure));
  }
  std::fflush(nullptr);
  if (MPI_Finalize() != MPI_SUCCESS && code == ExitCode::done) code = ExitCode::failure;
  return static_cast<int>(code);
}

}  // namespace rankfold
