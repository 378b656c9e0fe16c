#include "comm/session.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "comm/native.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

/// Settings that the user's environment does not override already.
void configure_open_mpi() {
  // The shared file pointer components, which HDF5 does not use, abort on long paths and leave
  // semaphores behind that hang the next run after a kill.
  setenv("OMPI_MCA_sharedfp", "^sm,lockedfile", 0);
  // The other collective I/O components can report success on a full disk.
  setenv("OMPI_MCA_fcoll", "individual", 0);
  // Without a launcher, start neither a daemon nor the search for a network.
  if (std::getenv("PMIX_RANK") == nullptr && std::getenv("PMI_RANK") == nullptr) {
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
    // All such runs would share one session folder, and remove it from under each other.
    setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  }
}

/// Whether every other rank has failed too, or does so within a few seconds.
bool all_ranks_failed() {
  constexpr double patience = 10;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (const Stopwatch waited; waited.seconds() < patience;) {
    int done = 0;
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

ExitCode report(ExitCode code, const char* cause) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (!all_ranks_failed()) {
    fmt::print(stderr, "rankfold: rank {}: {}\n", rank, cause);
    MPI_Abort(MPI_COMM_WORLD, static_cast<int>(code));
  }
  if (rank == 0) fmt::print(stderr, "rankfold: {}\n", cause);
  return code;
}

}  // namespace

int run_mpi_program(const std::function<ExitCode(const Communicator&)>& program) {
  configure_open_mpi();
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  auto code = ExitCode::done;
  try {
    with_communicator(MPI_COMM_WORLD, [&](const Communicator& world) { code = program(world); });
  } catch (const Error& error) {
    code = report(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    code = report(ExitCode::failure, "out of memory; use more nodes, or a smaller --memory");
  } catch (const std::exception& error) {
    code = report(ExitCode::failure, error.what());
  }
  std::fflush(nullptr);
  MPI_Finalize();
  return static_cast<int>(code);
}

}  // namespace rankfold
