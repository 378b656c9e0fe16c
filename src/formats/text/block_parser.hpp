#pragma once

#include <string_view>
#include <vector>

#include "formats/text/block_reader.hpp"
#include "formats/text/cells.hpp"
#include "formats/text/id_numbers.hpp"
#include "formats/text/json.hpp"
#include "formats/text/text_reader.hpp"

namespace rankfold::text {

/// What the lines of a block turned out to be.
struct Tally {
  Count data_lines = 0;
  Count missing = 0;  ///< Those of them that were skipped for want of a rating.
};

/// Turns blocks into a batch. Each thread has its own.
class BlockParser {
 public:
  explicit BlockParser(const ReadOptions& options);

  /// Adds a block's ratings to the batch under way. Throws BadLine.
  Tally parse(const Block& block);

  /// Swaps the batch for `batch`, whose memory the next one reuses.
  void finish(RatingBatch& batch);

 private:
  const char* parse_plain_line(const char* line);
  void parse_line(std::string_view line);
  bool is_comment(std::string_view line);
  void check_width(Cells cells) const;
  void add(Cells cells);
  void add_matrix_entry(Cells cells);
  void add_entry(Cells cells);
  [[nodiscard]] float value_of(Cells cells) const;

  ReadOptions options_;
  const Layout* layout_ = nullptr;
  CellSplitter splitter_;
  JsonSplitter json_;
  std::vector<std::string_view> plain_cells_;
  std::string_view item_;  ///< In the Netflix Prize layout.
  PerSide<IdNumbers> ids_;
  RatingBatch batch_;
  Tally tally_;
};

}  // namespace rankfold::text
