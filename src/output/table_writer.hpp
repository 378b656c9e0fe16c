#pragma once

#include <memory>

#include "platform/files.hpp"
#include "rankfold/table.hpp"

namespace rankfold {

/// Writes a table that the ranks produce in pieces: rank 0's lines, then rank 1's, and so on. Its
/// bytes do not depend on the ranks, the threads or the batches.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  /// Works on all threads. Not collective.
  virtual void add(std::span<const TableBatch> batches) = 0;

  /// Publishes the file. Returns the number of cells, over all ranks, that were marked as text so
  /// that a spreadsheet does not run them. Collective.
  virtual Count finish() = 0;
};

// Each checks and locks its destination, and takes the columns of `empty`. Collective.

/// The format follows the name: `.csv`, `.jsonl`, or else tab-separated. Numbers have the shortest
/// form that reads back exactly.
std::unique_ptr<TableWriter> text_writer(const Communicator& comm, const Destination& destination,
                                         const TableBatch& empty);

std::unique_ptr<TableWriter> parquet_writer(const Communicator& comm,
                                            const Destination& destination,
                                            const TableBatch& empty);

}  // namespace rankfold
