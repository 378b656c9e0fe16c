#pragma once

#include "formats/batch_source.hpp"

namespace rankfold {

/// Reads an input that is not files. It refuses what the text reader would, so that every model can
/// be exported and read back. Collective.
std::unique_ptr<BatchSource> open_memory(const Communicator& comm, const Input& input,
                                         const ReadOptions& options);

}  // namespace rankfold
