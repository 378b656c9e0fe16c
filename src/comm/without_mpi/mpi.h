#pragma once

// Stands in for MPI's header in a build without MPI. Such a build has only channels of one rank,
// which call no MPI, so this is there to be compiled against, and every function reports an error.

using MPI_Comm = int;
using MPI_File = int;
using MPI_Info = int;
using MPI_Op = int;
using MPI_Request = int;

struct MPI_Status {
  int MPI_SOURCE = 0;
  int MPI_TAG = 0;
};

inline constexpr int MPI_SUCCESS = 0, MPI_MAX_ERROR_STRING = 1;
inline constexpr int MPI_COMM_NULL = 0, MPI_FILE_NULL = 0, MPI_INFO_NULL = 0, MPI_REQUEST_NULL = 0;
inline constexpr int MPI_COMM_SELF = 1, MPI_COMM_TYPE_SHARED = 1, MPI_ERRORS_RETURN = 1;
inline constexpr int MPI_ANY_SOURCE = -1, MPI_ANY_TAG = -1, MPI_IN_PLACE = 0, MPI_STATUS_IGNORE = 0;
inline constexpr int MPI_BYTE = 1, MPI_INT = 2, MPI_UINT64_T = 3;
inline constexpr int MPI_BOR = 1, MPI_MAX = 2, MPI_MIN = 3, MPI_SUM = 4;
inline constexpr int MPI_IDENT = 0, MPI_CONGRUENT = 1, MPI_UNEQUAL = 2;
inline constexpr int MPI_MODE_CREATE = 1, MPI_MODE_EXCL = 2, MPI_MODE_RDWR = 4;

inline constexpr struct {
  int operator()(const auto&... /*arguments*/) const { return MPI_SUCCESS + 1; }
} MPI_Allgather, MPI_Allgatherv, MPI_Allreduce, MPI_Alltoall, MPI_Bcast, MPI_Cancel,
    MPI_Comm_compare, MPI_Comm_dup, MPI_Comm_free, MPI_Comm_rank, MPI_Comm_set_errhandler,
    MPI_Comm_size, MPI_Comm_split_type, MPI_Error_string, MPI_Exscan, MPI_File_close, MPI_File_open,
    MPI_Finalized, MPI_Get_count, MPI_Iallreduce, MPI_Info_create, MPI_Info_free, MPI_Info_set,
    MPI_Initialized, MPI_Iprobe, MPI_Irecv, MPI_Isend, MPI_Issend, MPI_Recv, MPI_Test,
    MPI_Test_cancelled, MPI_Wait;
