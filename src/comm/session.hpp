#pragma once

#include <functional>

#include "comm/communicator.hpp"
#include "core/error.hpp"

namespace rankfold {

/// Whether this build has MPI. Without it, every communicator has one rank.
bool has_mpi();

/// As duplicate() in native.hpp, for a handle as Fortran and mpi4py have it. Collective.
Communicator duplicate_fortran(int handle);

/// Whether they have the same processes in the same order. Not collective.
bool have_same_ranks(const Communicator& one, const Communicator& other);

/// Starts MPI, runs `program` on every rank, ends MPI and returns the exit code.
///
/// Whatever any rank throws is printed once, and gives all ranks their exit code. If the others do
/// not notice a failure within seconds, the rank that had it prints it and aborts the job.
int run_mpi_program(const std::function<ExitCode(const Communicator&)>& program);

}  // namespace rankfold
