#pragma once

// Text files, of which each rank reads its own range of bytes. All is collective.

#include <memory>

#include "ingest/columns/data_file.hpp"

namespace rankfold {

std::unique_ptr<BatchSource> open_text(const Communicator& comm, std::span<const DataFile> files,
                                       const ReadOptions& options);

void read_text_features(const Communicator& comm, std::span<const DataFile> files, Side side,
                        const ReadOptions& options, const FeatureVisitor& visit);

}  // namespace rankfold
