#pragma once

// The bridge to MPI's own types, for parallel HDF5 and for programs that embed rankfold.

#include <mpi.h>

#include "comm/communicator.hpp"

namespace rankfold {

MPI_Comm native_handle(const Communicator& comm);

/// Calls `work` with a private duplicate of `comm`. Collective.
void with_communicator(MPI_Comm comm, const std::function<void(const Communicator&)>& work);

}  // namespace rankfold
