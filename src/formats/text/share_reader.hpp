#pragma once

#include <optional>
#include <span>
#include <vector>

#include "formats/text/block_parser.hpp"

namespace rankfold::text {

/// The bytes that a thread parses in one round. Tests lower it to put a cut at every byte.
inline std::size_t batch_bytes = std::size_t{4} << 20U;

/// Reads one rank's share of the files, with no communication.
///
/// The share is a range of the files' bytes, joined end to end. It holds the lines that start in
/// it, and the whole of each gzip file whose middle it has, since those cannot be entered midway.
class ShareReader {
 public:
  ShareReader(std::span<const InputFile> files, Range share, const ReadOptions& options);

  /// Replaces `batches` by the next ones, at most one per thread, and none at the end.
  void next(std::vector<RatingBatch>& batches);

  /// What has been read so far, for each file.
  [[nodiscard]] const std::vector<Tally>& tallies() const { return tallies_; }

  /// The ratings in the share: those read so far, and a low guess at the rest.
  [[nodiscard]] Count ratings_at_least() const;

 private:
  /// One batch in the making. It takes several blocks where files are small.
  struct Task {
    BlockParser parser;
    std::vector<Block> blocks;
    std::vector<Tally> tallies;
  };

  bool fill(Task& task);
  bool read_block(Block& block, std::size_t size);
  void open_file();

  std::span<const InputFile> files_;
  Range share_;
  ReadOptions options_;
  std::size_t file_ = 0;
  Count file_start_ = 0;
  Count plain_bytes_ = 0;  ///< In the share, outside gzip files.
  Count plain_bytes_read_ = 0;
  Count plain_ratings_read_ = 0;
  std::optional<BlockReader> reader_;
  std::vector<Task> tasks_;
  std::vector<Tally> tallies_;
};

}  // namespace rankfold::text
