#include "comm/session.hpp"

#include <cstdio>

namespace rankfold {

bool has_mpi() { return false; }

Communicator duplicate_fortran(int /*handle*/) {
  refuse(
      "this build of rankfold has no MPI, so it takes no communicator; install it from source "
      "where MPI is (see docs/install.md)");
}

int run_mpi_program(const std::function<ExitCode(const Communicator&)>& program) {
  const Communicator& world = Communicator::alone();
  try {
    return static_cast<int>(world.guarded([&] { return program(world); }));
  } catch (const Error& error) {
    std::fprintf(stderr, "rankfold: %s\n", error.what());
    return static_cast<int>(error.code());
  }
}

}  // namespace rankfold
