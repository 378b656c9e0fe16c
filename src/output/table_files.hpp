#pragma once

// Sinks that write files.

#include <memory>

#include "platform/runtime.hpp"
#include "rankfold/table.hpp"

namespace rankfold {

/// One table in one file, or on standard output if the path is empty.
std::unique_ptr<Sink> sink_to_file(std::shared_ptr<const Runtime> runtime, const Path& path,
                                   bool overwrite);

/// All tables of a call as one FileSet.
std::unique_ptr<Sink> sink_to_folder(std::shared_ptr<const Runtime> runtime, const Path& folder,
                                     bool overwrite);

}  // namespace rankfold
