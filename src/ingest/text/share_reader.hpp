#pragma once

#include <span>
#include <vector>

#include "ingest/text/block_parser.hpp"

namespace rankfold::text {

/// The bytes that a thread parses in one round. Tests lower it to put a cut at every byte.
inline std::size_t batch_bytes = std::size_t{4} << 20U;

/// Parses what ShareBlocks reads, on all threads.
class ShareReader {
 public:
  ShareReader(std::span<const InputFile> files, Range share, ReadOptions options);

  /// Replaces `batches` by the next ones, at most one per thread, and none at the end.
  Tally next(std::vector<RatingBatch>& batches);

  /// The entries so far of each file in Matrix Market format.
  [[nodiscard]] const std::vector<Count>& data_lines() const { return data_lines_; }

  /// A low guess at the ratings that are still to come.
  [[nodiscard]] Count ratings_left() const;

 private:
  /// One batch in the making.
  struct Task {
    BlockParser parser;
    std::vector<Block> blocks{};
    std::vector<BlockTally> tallies{};
  };

  bool fill(Task& task);

  std::span<const InputFile> files_;
  ShareBlocks blocks_;
  ReadOptions options_;
  Count plain_bytes_ = 0;  ///< In the share, outside compressed files.
  Count plain_bytes_read_ = 0;
  Count plain_ratings_read_ = 0;
  std::vector<Task> tasks_;
  std::vector<Count> data_lines_;
};

}  // namespace rankfold::text
