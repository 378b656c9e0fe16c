#pragma once

// Where a file's arrays lie. This is all that HDF5 is asked, so any build of it does: their bytes
// are read and written past it. Nothing here is collective, and threads may call at once.

#include <map>
#include <vector>

#include "store/hdf5.hpp"

namespace rankfold {

struct StoredArray {
  ArrayShape shape;
  std::optional<Count> offset;  ///< None if it is empty, or another program has cut it into chunks.
  std::uint64_t checksum = 0;
};

struct FileLayout {
  std::string kind;
  Count block_bytes = 0;  ///< Zero if the file has no checksums of blocks.
  std::map<std::string, StoredArray> arrays{};
};

/// The layout of `file`, which was opened by `path`. Throws Damaged if its structures are, and may
/// do so if it changes meanwhile.
FileLayout read_layout(const File& file, const Path& path);

/// Reads rows of an array that has no offset.
void read_chunked(const File& file, const std::string& array, ArrayShape shape, Range rows,
                  void* out);

/// HDF5's own structures for a new file. HDF5 hangs or crashes if it cannot write those, so it
/// writes them to a sparse file in memory, with a hole for each array.
class Skeleton {
 public:
  using Attributes = std::vector<std::pair<std::string, Hdf5Writer::Value>>;

  /// Some bytes of the file, and where they go.
  using Piece = std::pair<Count, std::string>;

  /// Claims room in `target` for all that is added. It grows first, so that it is the one to meet
  /// a limit on the size of files.
  explicit Skeleton(const File& target);
  Skeleton(const Skeleton&) = delete;
  Skeleton& operator=(const Skeleton&) = delete;
  ~Skeleton();

  /// Returns the array's offset, or zero if it is empty.
  Count add(const std::string& array, ArrayShape shape);

  /// All that lies around the arrays. The last piece ends where the file does.
  std::vector<Piece> finish(const FileLayout& layout, Attributes attributes);

 private:
  void reserve(Count bytes);

  const File& target_;
  File memory_;
  std::int64_t id_ = -1;
  Count reserved_ = 0;
};

}  // namespace rankfold
