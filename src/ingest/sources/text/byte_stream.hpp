#pragma once

#include <memory>
#include <span>
#include <string>

#include "ingest/sources/text/lines.hpp"
#include "platform/files.hpp"

namespace rankfold::ingest {

enum class Compression { none, gzip, zstd };

struct TextFile {
  std::string path;
  Compression compression = Compression::none;
};

/// The text of a file from some offset on, decompressed if need be.
class ByteStream {
 public:
  ByteStream(const TextFile& file, Count offset);
  ~ByteStream();

  /// Fills `bytes` unless the file ends, and returns how many that were. Throws BadLine on reaching
  /// the place where compressed data is damaged or cut off.
  std::size_t read(std::span<char> bytes);

  /// The same for `count` bytes at the end of `text`. False if there were fewer.
  bool append_to(std::string& text, std::size_t count);

 private:
  class Inflater;

  File file_;
  Count offset_;
  std::unique_ptr<Inflater> inflater_;
};

/// Finds out whether a file is compressed.
TextFile examine(const std::string& path);

/// The number, from 1, of the line at an offset. It reads the file up to there.
Count line_at(const TextFile& file, Count offset);

}  // namespace rankfold::ingest
