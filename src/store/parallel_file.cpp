#include "store/parallel_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "comm/native.hpp"
#include "core/error.hpp"
#include "platform/file_stamp.hpp"
#include "store/hdf5_support.hpp"

namespace rankfold::hdf5 {
namespace {

/// More than HDF5's own structures take for one array or attribute.
constexpr Count overhead = 2048;

std::string path_of(const File& file) { return fmt::format("/proc/self/fd/{}", file.descriptor()); }

bool has_mpi(const Communicator& comm) { return native_handle(comm) != MPI_COMM_NULL; }

/// Rows must reach the file in the call that writes them, as they do through MPI.
void set_plain_driver(hid_t access) {
  H5Pset_fapl_sec2(access);
  H5Pset_sieve_buf_size(access, 0);
  H5Pset_file_locking(access, false, true);
}

/// Without a hint, a file on Lustre may lie on one storage target, however many ranks write it.
void set_driver(hid_t access, const Communicator& comm) {
  if (!has_mpi(comm)) return set_plain_driver(access);
  constexpr int most_targets = 16;
  MPI_Info hints = MPI_INFO_NULL;
  MPI_Info_create(&hints);
  if (comm.size() > 1) {
    const std::string targets = std::to_string(std::min(comm.size(), most_targets));
    MPI_Info_set(hints, "striping_factor", targets.c_str());
    MPI_Info_set(hints, "stripe_width", targets.c_str());  // Open MPI 4's name for it.
  }
  H5Pset_fapl_mpio(access, native_handle(comm), hints);
  MPI_Info_free(&hints);
}

/// Only rank 0's skeleton gets the structures, so no rank may have to read them again.
void keep_structures_in_cache(hid_t access) {
  H5AC_cache_config_t cache{};
  cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
  H5Pget_mdc_config(access, &cache);
  cache.metadata_write_strategy = H5AC_METADATA_WRITE_STRATEGY__PROCESS_0_ONLY;
  cache.evictions_enabled = false;
  cache.incr_mode = H5C_incr__off;
  cache.flash_incr_mode = H5C_flash_incr__off;
  cache.decr_mode = H5C_decr__off;
  H5Pset_mdc_config(access, &cache);
}

}  // namespace

struct ParallelFile::Handles {
  std::optional<File> folder;  ///< MPI knows the file by a path through this descriptor.
  hid_t file = H5I_INVALID_HID;
  MPI_File* in_use = nullptr;      ///< HDF5's own: the skeleton, except while rows are written.
  MPI_File aside = MPI_FILE_NULL;  ///< The other of the two.

  // The same for a process without MPI.
  int* descriptor_in_use = nullptr;
  int descriptor_aside = -1;

  void exchange() {
    if (in_use != nullptr) std::swap(*in_use, aside);
    if (descriptor_in_use != nullptr) std::swap(*descriptor_in_use, descriptor_aside);
  }

  /// Collective.
  bool close() {
    const bool closed = file < 0 || H5Fclose(std::exchange(file, H5I_INVALID_HID)) >= 0;
    if (descriptor_aside >= 0) return ::close(std::exchange(descriptor_aside, -1)) == 0 && closed;
    return (aside == MPI_FILE_NULL || MPI_File_close(&aside) == MPI_SUCCESS) && closed;
  }

  /// MPI_Finalize first deletes the attributes of MPI_COMM_SELF, the newest first.
  static void close_at_finalize(std::unique_ptr<Handles> handles) {
    const auto close_now = [](MPI_Comm, int, void* value, void*) {
      std::unique_ptr<Handles>(static_cast<Handles*>(value))->close();
      return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_now, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, handles.release());
    MPI_Comm_free_keyval(&key);
  }
};

ParallelFile::ParallelFile(const Communicator& comm, const AtomicFile& target)
    : comm_(comm),
      target_(target),
      skeleton_(File::in_memory(target.name())),
      handles_(std::make_unique<Handles>()) {
  silence();
  comm.agree([&] { disk_ = std::make_unique<File>(target.open_shared()); });
  reserve(8 * overhead);
  try {
    create();
    reserve(std::exchange(reserved_, 0));  // Creating the file truncated it.
  } catch (const Error&) {
    handles_->close();
    throw;
  }
}

ParallelFile::~ParallelFile() {
  if (handles_->file < 0) return;
  if (comm_.size() == 1) {
    handles_->close();
    return;
  }
  if (comm_.is_root()) std::ignore = ftruncate(disk_->descriptor(), 0);  // It stays open till then.
  Handles::close_at_finalize(std::move(handles_));
}

void ParallelFile::open_skeleton() {
  if (!has_mpi(comm_)) {
    handles_->descriptor_aside = fcntl(skeleton_.descriptor(), F_DUPFD_CLOEXEC, 0);
    if (handles_->descriptor_aside < 0) fail("{}: too many open files", target_.name().string());
  } else if (MPI_File_open(MPI_COMM_SELF, path_of(skeleton_).c_str(), MPI_MODE_RDWR, MPI_INFO_NULL,
                           &handles_->aside) != MPI_SUCCESS) {
    fail("{}: MPI cannot open a file in memory; is /proc mounted?", target_.name().string());
  }
}

void ParallelFile::create() {
  namespace fs = std::filesystem;
  const Path& path = target_.temporary();
  std::optional<File>& folder = handles_->folder;
  std::error_code ignored;
  const fs::perms permissions = fs::status(path, ignored).permissions();
  const bool is_lustre = comm_.any(disk_->file_system() == FileSystem::lustre);
  comm_.agree([&] {
    folder.emplace(path.parent_path(), O_PATH | O_DIRECTORY, target_.name());
    // Lustre fixes a file's layout when it is created, so MPI has to do that.
    if (is_lustre && comm_.is_root()) unlink(path.c_str());
    open_skeleton();
  });
  comm_.agree([&] {
    const Handle access(H5Pcreate(H5P_FILE_ACCESS));
    set_driver(access, comm_);
    keep_structures_in_cache(access);
    // From this version of the format on, HDF5 checksums its own structures.
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
    // ROMIO takes what comes before a colon for a file system's name, and Open MPI can abort on a
    // long path. The folder's descriptor has neither, and a temporary name has no colon.
    const Path alias = path_of(*folder) / path.filename();
    handles_->file = checked(H5Fcreate(alias.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
    void* handle = nullptr;
    checked(H5Fget_vfd_handle(handles_->file, H5P_DEFAULT, &handle));
    if (has_mpi(comm_)) {
      handles_->in_use = static_cast<MPI_File*>(handle);
    } else {
      handles_->descriptor_in_use = static_cast<int*>(handle);
    }
    handles_->exchange();
    if (!is_lustre) return;
    if (comm_.is_root()) fs::permissions(path, permissions, ignored);
    disk_ = std::make_unique<File>(target_.open_shared());
  });
}

hid_t ParallelFile::id() const { return handles_->file; }

void ParallelFile::fail_to_write() const {
  fail("{}: cannot write; is the disk full?", target_.name().string());
}

// The file on the disk grows first, so that it is the one to meet a limit on the size of files.
void ParallelFile::reserve(Count bytes) {
  comm_.on_root([&] { disk_->reserve({reserved_, reserved_ + bytes + overhead}); });
  reserved_ += bytes + overhead;
}

void ParallelFile::write_rows(hid_t dataset, const std::function<void()>& write) {
  if (const Count bytes = H5Dget_storage_size(dataset); bytes > 0) {
    const Count start = H5Dget_offset(dataset);
    holes_.push_back({start, start + bytes});
  }
  handles_->exchange();
  const std::unique_ptr<Handles, decltype([](Handles* handles) { handles->exchange(); })> back(
      handles_.get());
  write();
}

void ParallelFile::finish() {
  comm_.agree([&] {
    if (!handles_->close()) fail_to_write();
    disk_->sync();
  });
  comm_.on_root([&] { copy_skeleton(); });
  disk_.reset();
}

void ParallelFile::copy_skeleton() {
  Count size = FileStamp::of(skeleton_).size;
  // Without MPI, HDF5 does not lengthen the skeleton for rows at the end.
  for (const Range hole : holes_) size = std::max(size, hole.end);
  skeleton_.resize(size);
  holes_.push_back({size, size});
  std::ranges::sort(holes_, {}, &Range::begin);
  Count done = 0;
  for (const Range hole : holes_) {
    std::string bytes(hole.begin - done, '\0');
    skeleton_.read_at(done, bytes);
    disk_->write_at(done, bytes);
    done = hole.end;
  }
  disk_->resize(size);
  disk_->sync();
}

}  // namespace rankfold::hdf5
