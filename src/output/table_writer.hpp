#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "comm/communicator.hpp"
#include "platform/files.hpp"
#include "rankfold/table.hpp"

namespace rankfold {

/// Writes a table that the ranks produce in pieces: rank 0's lines, then rank 1's, and so on.
///
/// The format follows the name: `.csv`, `.jsonl`, or else tab-separated. An empty path means
/// standard output. Memory is bounded, and nothing appears until finish().
class TableWriter {
 public:
  /// Checks a destination that is a file, and locks it until finish(). Collective.
  TableWriter(const Communicator& comm, const Destination& destination,
              std::vector<std::string> columns);
  ~TableWriter();

  // Each call adds the next cell; the last cell of a line ends it. They are not collective and do
  // not throw: finish() reports what went wrong.
  TableWriter& text(std::string_view text);
  TableWriter& number(float value);  ///< In the shortest form that reads back exactly.
  TableWriter& integer(Count value);

  /// Adds all lines of a batch in that way.
  void add(const TableBatch& batch);

  /// Reads a file back and publishes it. Returns the number of cells, over all ranks, that were
  /// marked as text so that a spreadsheet does not run them. Collective.
  Count finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rankfold
