#pragma once

#include <string_view>
#include <vector>

#include "ingest/columns/id_numbers.hpp"
#include "ingest/text/block_reader.hpp"
#include "ingest/text/record_cutter.hpp"

namespace rankfold::text {

/// What the lines of a block turned out to be.
struct BlockTally : Tally {
  Count data_lines = 0;
};

/// Turns blocks into a batch. Each thread has its own.
class BlockParser {
 public:
  explicit BlockParser(ReadOptions options) : options_(std::move(options)) {}

  /// Adds a block's ratings to the batch under way, up to the first bad line that may not be
  /// skipped. Throws BadLine for a fault that can never be.
  BlockTally parse(const Block& block);

  /// Swaps the batch for `batch`, whose memory the next one reuses.
  void finish(RatingBatch& batch);

 private:
  void parse_record(RecordCutter& cutter, std::string_view record, Count offset);
  void add_line();
  void add_matrix_entry();
  void add_entry();
  [[nodiscard]] float value() const;
  [[nodiscard]] std::string_view cell(Role role) const { return cells_[layout_->columns[role]]; }

  ReadOptions options_;
  const Layout* layout_ = nullptr;
  std::vector<std::string_view> cells_;  ///< A line's own, and then those that it shares.
  PerSide<IdNumbers> ids_;
  RatingBatch batch_;
  BlockTally tally_;
};

}  // namespace rankfold::text
