#pragma once

#include "ingest/batch_source.hpp"

namespace rankfold {

/// Reads an input that is not files. It refuses what a reader of files would, so that every model
/// can be exported and read back. Collective.
std::unique_ptr<BatchSource> open_memory(const Communicator& comm, const Input& input,
                                         const ReadOptions& options);

std::size_t size_of(const Ids& ids);

}  // namespace rankfold
