#pragma once

#include <string_view>

#include "ingest/sources/source.hpp"

namespace rankfold::ingest {

/// The bytes of a piece of text. Tests lower it to put a cut at every byte.
inline std::size_t piece_bytes = std::size_t{4} << 20U;

/// Some records of a file, with all that is needed to cut them on any thread.
struct TextBlock {
  /// The line ends that follow the text, so that whole words can be loaded without checking.
  static constexpr std::size_t padding = 16;

  /// From the start of a record on. Unless the file ends, it goes on for more than the longest
  /// record after `size`.
  std::string_view text;
  std::size_t size = 0;  ///< The records that start before this are the block's.
  Count offset = 0;
  std::string_view item{};  ///< In the Netflix Prize layout, that of the last `item:` line before.
};

/// Gives the cells of a block to `receiver`, up to the first bad line that may not be skipped.
/// Returns the offset of its last record.
Count cut_block(const TextBlock& block, const Layout& layout, Receiver& receiver);

}  // namespace rankfold::ingest
