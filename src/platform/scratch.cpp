#include "platform/scratch.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/error.hpp"
#include "core/spelling.hpp"
#include "core/units.hpp"
#include "platform/resources.hpp"
#include "rankfold/options/general.hpp"

namespace rankfold {
namespace {

/// It takes new space at every write, whatever it has promised.
constexpr long zfs = 0x2FC12FC1;

long file_system_at(const Path& folder) {
  struct statfs status{};
  return statfs(folder.c_str(), &status) == 0 ? status.f_type : 0;
}

File unnamed_file(const Path& folder) {
  try {
    return {folder, O_TMPFILE | O_RDWR | O_EXCL, {}, S_IRUSR | S_IWUSR};
  } catch (const Error&) {
    return File::scratch_beside(folder / "rankfold", folder);  // As on NFS and Lustre.
  }
}

/// A file that can be written all over, and will never lack the space.
File claimed_file(const Path& folder, Count bytes) {
  File file = unnamed_file(folder);
  int in_place = FS_NOCOW_FL;
  if (file_system_at(folder) == BTRFS_SUPER_MAGIC)
    ioctl(file.descriptor(), FS_IOC_SETFLAGS, &in_place);
  const bool can_claim = file_system_at(folder) != zfs;
  if (can_claim &&
      TEMP_FAILURE_RETRY(fallocate(file.descriptor(), 0, 0, static_cast<off_t>(bytes))) == 0)
    return file;
  fail("{}: cannot write: {}", folder.string(),
       can_claim && errno != EOPNOTSUPP ? std::strerror(errno)
                                        : "its file system cannot set space aside");
}

bool takes_files(const Path& folder) {
  try {
    claimed_file(folder, 1);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool ScratchFiles::has_room(Count bytes) const {
  const auto held = static_cast<double>(spillable_bytes().in_memory);
  const double rest = std::max(0.0, static_cast<double>(private_memory()) - held);
  // What a ulimit allows shrinks with all that has been mapped since the start, and is not in use.
  const auto all = static_cast<double>(std::min(memory(), process_memory()));
  return held + static_cast<double>(bytes) <= share_ * (all - rest);
}

Count ScratchFiles::cache_bytes() const {
  const Count all = node_memory() / runtime_.comm.node().size();
  return (all - std::min(all, private_memory())) / 4 * 3;
}

Count ScratchFiles::free_bytes() const {
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(folder(), error);
  return error ? 0 : space.available;
}

void* ScratchFiles::map(void* place, std::size_t bytes) const {
  const Path where = folder();
  const Count held = spillable_bytes().on_disk;
  if (!std::exchange(has_told_, true) && held == 0 && !where.empty())
    runtime_.notify.field("Scratch", "ratings that do not fit the memory go to " + where.string());
  try {
    if (where.empty()) fail("neither $TMPDIR, /var/tmp nor the current folder can take them");
    const File file = claimed_file(where, bytes);
    if (place != nullptr) file.write_at(0, {static_cast<const char*>(place), bytes});
    void* mapped = mmap(place, bytes, PROT_READ | PROT_WRITE,
                        MAP_SHARED | (place != nullptr ? MAP_FIXED : 0), file.descriptor(), 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    return mapped;
  } catch (const Error& error) {
    fail(
        "the ratings do not fit the memory, and need at least {} of scratch files: {}; free some "
        "disk, or choose another with {}",
        format_size(static_cast<double>(held + bytes)), error.what(), option::scratch_dir);
  }
}

void ScratchFiles::check() const {
  try {
    if (runtime_.scratch_folder) claimed_file(*runtime_.scratch_folder, 1);
  } catch (const Error& error) {
    refuse("{} {}", option::scratch_dir, error.what());
  }
}

Path ScratchFiles::folder() const {
  if (runtime_.scratch_folder) return *runtime_.scratch_folder;
  const char* temporary = std::getenv("TMPDIR");
  for (const char* name : {temporary, "/var/tmp", "."}) {
    if (name == nullptr || *name == '\0') continue;
    const long kind = file_system_at(name);
    if (kind != TMPFS_MAGIC && kind != RAMFS_MAGIC && takes_files(name)) return name;
  }
  return {};
}

}  // namespace rankfold
