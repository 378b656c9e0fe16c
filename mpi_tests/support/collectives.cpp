// Loaded with LD_PRELOAD, it counts the collectives of MPI that src/comm calls. Each rank appends a
// line to the file that COLLECTIVES names: its all-to-alls, and all the others.

#include <mpi.h>

#include <cstdlib>
#include <fstream>

namespace {

long all_to_alls = 0;
long others = 0;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own.
#pragma GCC visibility push(default)
extern "C" {

int MPI_Alltoall(const void* in, int count, MPI_Datatype type, void* out, int out_count,
                 MPI_Datatype out_type, MPI_Comm comm) {
  ++all_to_alls;
  return PMPI_Alltoall(in, count, type, out, out_count, out_type, comm);
}

int MPI_Allgather(const void* in, int count, MPI_Datatype type, void* out, int out_count,
                  MPI_Datatype out_type, MPI_Comm comm) {
  ++others;
  return PMPI_Allgather(in, count, type, out, out_count, out_type, comm);
}

int MPI_Allgatherv(const void* in, int count, MPI_Datatype type, void* out, const int* counts,
                   const int* places, MPI_Datatype out_type, MPI_Comm comm) {
  ++others;
  return PMPI_Allgatherv(in, count, type, out, counts, places, out_type, comm);
}

int MPI_Allreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm comm) {
  ++others;
  return PMPI_Allreduce(in, out, count, type, operation, comm);
}

int MPI_Exscan(const void* in, void* out, int count, MPI_Datatype type, MPI_Op operation,
               MPI_Comm comm) {
  ++others;
  return PMPI_Exscan(in, out, count, type, operation, comm);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  ++others;
  return PMPI_Bcast(data, count, type, root, comm);
}

int MPI_Finalize() {
  if (const char* path = std::getenv("COLLECTIVES"))
    std::ofstream(path, std::ios::app) << all_to_alls << ' ' << others << '\n';
  return PMPI_Finalize();
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
