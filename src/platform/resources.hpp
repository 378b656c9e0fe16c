#pragma once

#include "comm/communicator.hpp"

namespace rankfold {

/// The threads that this rank can run without oversubscribing its node: OMP_NUM_THREADS if set,
/// otherwise its share of the cores that it is bound to, within Slurm's and the cgroup's limits.
/// Collective.
int usable_threads(const Communicator& comm);

/// The memory of a node that the job may use: the least of what is installed, the cgroup's limit
/// and Slurm's allocation.
Count node_memory();

/// The memory that `ulimit -v` and `ulimit -d` let this process fill once it has started so many
/// more threads.
Count process_memory(int new_threads = 0);

/// The same for `ulimit -v` alone, which also counts the files that it maps.
Count address_space(int new_threads = 0);

/// The least that any rank has: its share of node_memory(), within process_memory(). Collective.
Count memory_per_rank(const Communicator& comm, int new_threads = 0);

/// What this process has resident now that no file stands behind.
Count private_memory();

/// The most memory that this process has had resident.
Count peak_memory();

}  // namespace rankfold
