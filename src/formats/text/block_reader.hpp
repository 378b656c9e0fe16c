#pragma once

#include <string>
#include <string_view>

#include "formats/text/byte_stream.hpp"

namespace rankfold::text {

/// Whole lines of one file, with all that is needed to parse them on any thread.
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

/// Reads the data lines of a file whose first byte lies in a given range.
class BlockReader {
 public:
  BlockReader(const InputFile& file, Range bytes);

  /// Fills `block` with the lines that start in the next `size` bytes. False if there are no more.
  /// A line past the limit is cut short, though still past the limit, and ends the reading.
  bool next(Block& block, std::size_t size);

 private:
  void cut(std::string& text, std::size_t size);

  const InputFile& file_;
  Range left_;
  ByteStream stream_;
  std::string ahead_;  ///< What has been read past the last cut.
  std::string item_;
};

}  // namespace rankfold::text
