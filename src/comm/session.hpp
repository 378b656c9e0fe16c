#pragma once

#include <functional>

#include "comm/communicator.hpp"
#include "core/error.hpp"

namespace rankfold {

/// Starts MPI, runs `program` on every rank, ends MPI and returns the exit code.
///
/// Whatever any rank throws is printed once, and gives all ranks their exit code. If the others do
/// not notice a failure within seconds, the rank that had it prints it and aborts the job.
int run_mpi_program(const std::function<ExitCode(const Communicator&)>& program);

}  // namespace rankfold
