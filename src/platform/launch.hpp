#pragma once

#include "comm/communicator.hpp"

namespace rankfold {

/// Refuses an `srun` whose tasks MPI did not connect: each would do the whole job by itself, and
/// write the same files. `world` is all ranks that MPI knows of. A build without MPI refuses any
/// launcher that has started several ranks.
void refuse_unconnected_tasks(const Communicator& world);

/// Under OMP_PROC_BIND or OMP_PLACES, ranks that share cores would all bind their threads to the
/// first of them. This lifts that binding for good, so it is for a program that owns its process.
/// Collective.
void unbind_colliding_threads(const Communicator& world);

}  // namespace rankfold
