#pragma once

// The bridge to MPI's own types, for programs that embed rankfold.

#include <mpi.h>

#include "comm/communicator.hpp"

namespace rankfold {

MPI_Comm native_handle(const Communicator& comm);

/// A private duplicate of `comm`, to keep for as long as one likes. MPI errors on it become Errors,
/// whatever handler `comm` has. Collective.
Communicator duplicate(MPI_Comm comm);

}  // namespace rankfold
