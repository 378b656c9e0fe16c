#pragma once

#include <cstdint>
#include <map>

#include "platform/files.hpp"

namespace rankfold {

/// What the file system records about a file's last change. A reader takes one before it starts and
/// compares it after each read, so that it never uses bytes of two versions.
struct FileStamp {
  Count inode = 0;
  Count size = 0;
  Count links = 0;
  Count mode = 0;
  std::int64_t written = 0;  ///< Nanoseconds. A copy may set it to anything.
  std::int64_t touched = 0;  ///< Nanoseconds. It cannot be set, but chmod and unlink move it too.

  static FileStamp of(const File& file);

  /// Whether a file with the stamp `later` still has the bytes that it had at this one.
  [[nodiscard]] bool holds_at(const FileStamp& later) const;

  /// Throws unless `file` is the file that was stamped, with the same bytes.
  void check(const File& file) const;
};

/// Files that are opened by name, perhaps many times, and have to stay as they are meanwhile. Each
/// rank keeps its own stamps, since nodes may have copies of their own. Not collective.
class FileWatch {
 public:
  void add(const Path& path);

  /// Throws if any file has been changed or replaced since it was added.
  void check() const;

 private:
  std::map<Path, FileStamp> stamps_;
};

}  // namespace rankfold
