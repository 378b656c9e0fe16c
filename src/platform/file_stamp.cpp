#include "platform/file_stamp.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "core/error.hpp"

namespace rankfold {
namespace {

std::int64_t nanoseconds(const timespec& time) {
  // Unsigned, since a date beyond 2262 wraps around.
  return static_cast<std::int64_t>((static_cast<Count>(time.tv_sec) * 1'000'000'000) +
                                   static_cast<Count>(time.tv_nsec));
}

}  // namespace

FileStamp FileStamp::of(const File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) {
    fail("{}: cannot read: {}", file.name(), std::strerror(errno));
  }
  return {.inode = status.st_ino,
          .size = static_cast<Count>(status.st_size),
          .links = status.st_nlink,
          .mode = status.st_mode,
          .written = nanoseconds(status.st_mtim),
          .touched = nanoseconds(status.st_ctim)};
}

bool FileStamp::holds_at(const FileStamp& later) const {
  const bool touch_is_explained = links != later.links || mode != later.mode;
  return inode == later.inode && size == later.size && written == later.written &&
         (touched == later.touched || touch_is_explained);
}

void FileStamp::check(const File& file) const {
  if (!holds_at(of(file))) {
    fail("{} changed while it was being read; run again when nothing writes to it", file.name());
  }
}

// Unlike stat, opening a file makes an NFS client ask the server.
void FileWatch::add(const Path& path) {
  if (!stamps_.contains(path)) stamps_[path] = FileStamp::of(File(path, O_RDONLY));
}

void FileWatch::check() const {
  for (const auto& [path, stamp] : stamps_) stamp.check(File(path, O_RDONLY));
}

}  // namespace rankfold
