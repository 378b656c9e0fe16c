#include "comm/striping.hpp"

#include <mpi.h>

namespace rankfold {

bool create_striped(const std::string& path, int stripes) {
  const std::string count = std::to_string(stripes);
  MPI_Info hints = MPI_INFO_NULL;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "striping_factor", count.c_str());
  MPI_Info_set(hints, "stripe_width", count.c_str());  // Open MPI 4's name for it.
  MPI_File file = MPI_FILE_NULL;
  const int status = MPI_File_open(MPI_COMM_SELF, path.c_str(),
                                   MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL, hints, &file);
  MPI_Info_free(&hints);
  return status == MPI_SUCCESS && MPI_File_close(&file) == MPI_SUCCESS;
}

}  // namespace rankfold
