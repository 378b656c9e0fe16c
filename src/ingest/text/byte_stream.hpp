#pragma once

#include <memory>
#include <span>
#include <string>

#include "ingest/text/layout.hpp"
#include "ingest/text/lines.hpp"
#include "platform/files.hpp"

namespace rankfold::text {

/// The text of a file from some offset on, decompressed if need be.
class ByteStream {
 public:
  ByteStream(const InputFile& file, Count offset);
  ~ByteStream();

  /// Appends `count` bytes to `text`, or returns false with fewer at the end of the file. Throws
  /// BadLine on reaching the place where compressed data is damaged or cut off.
  bool append_to(std::string& text, std::size_t count);

 private:
  class Inflater;

  File file_;
  Count offset_;
  Count size_;
  std::unique_ptr<Inflater> inflater_;
};

/// Finds out a file's size and whether it is compressed, but not its layout.
InputFile examine(const DataFile& file);

/// Such as "ratings.csv:7". It reads the file up to there to count lines.
std::string line_at(const InputFile& file, Count offset);

/// Throws the Error for a fault, with file and line.
[[noreturn]] void refuse_line(const InputFile& file, const BadLine& fault);

}  // namespace rankfold::text
