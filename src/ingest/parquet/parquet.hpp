#pragma once

// Parquet files, through Apache Arrow. In a build without it, each of these refuses. All is
// collective.

#include <memory>

#include "ingest/columns/data_file.hpp"

namespace rankfold {

/// Ranks share the row groups, and read only the columns in use.
std::unique_ptr<BatchSource> open_parquet(const Communicator& comm, std::span<const DataFile> files,
                                          const ReadOptions& options);

void read_parquet_features(const Communicator& comm, std::span<const DataFile> files, Side side,
                           const FeatureVisitor& visit);

/// Refuses to go on towards writing `path` if that is bound to fail for want of Arrow.
void require_parquet(const Path& path);

}  // namespace rankfold
