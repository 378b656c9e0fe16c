#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ingest/text/byte_stream.hpp"
#include "ingest/text/cells.hpp"

namespace rankfold::text {

/// Whole records of one file, with all that is needed to parse them on any thread.
struct Block {
  /// The line ends that follow the text, so that a parser can load whole words without checking.
  static constexpr std::size_t padding = 16;

  const InputFile* file = nullptr;
  Count offset = 0;
  std::string padded_text;
  std::string item;  ///< In the Netflix Prize layout, that of the last `item:` line before.

  [[nodiscard]] std::string_view text() const {
    return {padded_text.data(), padded_text.size() - padding};
  }
};

/// Reads the records of a file whose first byte lies in a given range.
class BlockReader {
 public:
  BlockReader(const InputFile& file, Range bytes);

  /// Fills `block` with the records that start in the next `size` bytes. False if there are no
  /// more. A line past the limit is cut short, though still past the limit, and ends the reading.
  bool next(Block& block, std::size_t size);

 private:
  void cut(std::string& text, std::size_t size);

  const InputFile& file_;
  CellSplitter splitter_;
  Range left_;
  ByteStream stream_;
  std::string ahead_;  ///< What has been read past the last cut.
  std::string item_;
};

/// Reads one rank's share of some files, with no communication.
///
/// The share is a range of the files' bytes, joined end to end. It holds the records that start in
/// it, and the whole of each compressed file whose middle it has, since those cannot be entered
/// midway.
class ShareBlocks {
 public:
  ShareBlocks(std::span<const InputFile> files, Range share) : files_(files), share_(share) {}

  /// Like BlockReader::next().
  bool next(Block& block, std::size_t size);

 private:
  std::span<const InputFile> files_;  ///< Those that are left.
  Range share_;
  Count file_start_ = 0;
  std::optional<BlockReader> reader_;
};

Count total_size(std::span<const InputFile> files);

}  // namespace rankfold::text
