#pragma once

#include <cstdint>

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

}  // namespace rankfold
