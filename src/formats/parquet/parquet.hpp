#pragma once

// Parquet files, through Apache Arrow. In a build without it, each of these refuses. All is
// collective.

#include <memory>

#include "formats/columns/data_file.hpp"
#include "rankfold/table.hpp"

namespace rankfold {

/// Ranks share the row groups, and read only the columns in use.
std::unique_ptr<BatchSource> open_parquet(const Communicator& comm, std::span<const DataFile> files,
                                          const ReadOptions& options);

void read_parquet_features(const Communicator& comm, std::span<const DataFile> files, Side side,
                           const FeatureVisitor& visit);

/// Takes add() and end() for one table with the columns of `empty`. The file appears at end(), and
/// its bytes do not depend on the number of ranks.
std::unique_ptr<Sink> parquet_writer(const Communicator& comm, const Destination& destination,
                                     const TableBatch& empty);

/// Refuses to go on towards writing `path` if that is bound to fail for want of Arrow.
void require_parquet(const Path& path);

}  // namespace rankfold
