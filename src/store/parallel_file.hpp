#pragma once

#include <hdf5.h>

#include <functional>
#include <memory>
#include <vector>

#include "platform/files.hpp"

namespace rankfold::hdf5 {

/// A new parallel HDF5 file that survives a full or failing disk.
///
/// HDF5 reports a failed independent write of rows. But if it cannot write its own structures, the
/// ranks hang or crash, in the close or else when the program exits. So only rows go to the disk
/// through HDF5. For all else its file handle is exchanged for a skeleton, a sparse file in memory
/// with a hole for each array, and in the end rank 0 copies what lies between the holes.
class ParallelFile {
 public:
  /// Collective.
  ParallelFile(const Communicator& comm, const AtomicFile& target);
  ParallelFile(const ParallelFile&) = delete;
  ParallelFile& operator=(const ParallelFile&) = delete;

  /// Not collective: the closing of an unfinished file, which is, waits for MPI_Finalize.
  ~ParallelFile();

  [[nodiscard]] hid_t id() const;

  /// Makes room for one more array or attribute, before it is created. Collective.
  void reserve(Count bytes);

  /// Runs `write`, which makes independent writes to a contiguous dataset and no other change.
  /// Every rank calls it for every dataset.
  void write_rows(hid_t dataset, const std::function<void()>& write);

  /// Completes the file on the disk. Collective.
  void finish();

  /// Throws if an HDF5 call has failed.
  template <class Status>
  Status checked(Status status) const {
    if (status < 0) fail_to_write();
    return status;
  }

 private:
  struct Handles;

  [[noreturn]] void fail_to_write() const;
  void create();
  void open_skeleton();
  void copy_skeleton();

  Communicator comm_;
  const AtomicFile& target_;
  std::unique_ptr<File> disk_;
  File skeleton_;
  std::unique_ptr<Handles> handles_;
  std::vector<Range> holes_;
  Count reserved_ = 0;
};

}  // namespace rankfold::hdf5
