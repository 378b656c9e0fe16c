#pragma once

#include "ingest/sources/source.hpp"
#include "platform/file_kinds.hpp"

namespace rankfold {

/// Refuses to go on with `path` if that is bound to fail for want of Arrow.
void require_parquet(const Path& path);

inline bool is_parquet_file(const std::string& path) { return file_starts_with(path, "PAR1\x15"); }

}  // namespace rankfold
