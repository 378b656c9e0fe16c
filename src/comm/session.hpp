#pragma once

#include <functional>

#include "comm/communicator.hpp"
#include "core/error.hpp"

namespace rankfold {

/// Starts MPI, runs `program` on every rank, ends MPI and returns the exit code.
///
/// An Error that every rank throws is printed once. If a rank fails alone, or with any other
/// exception, it prints the cause and aborts the job, so that the others never wait for it.
int run_mpi_program(const std::function<ExitCode(const Communicator&)>& program);

}  // namespace rankfold
