#pragma once

#include <fcntl.h>

#include "ingest/sources/source.hpp"
#include "platform/file_kinds.hpp"
#include "platform/file_stamp.hpp"

namespace rankfold {

/// Refuses to go on with `path` if that is bound to fail for want of Arrow.
void require_parquet(const Path& path);

inline constexpr std::string_view encrypted_parquet = "PARE";

/// Text may start with the same letters, but does not end with them too.
inline bool is_parquet_file(const std::string& path) {
  if (!file_starts_with(path, "PAR")) return false;
  if (file_starts_with(path, "PAR1\x15")) return true;
  const File file(path, O_RDONLY);
  std::string end(4, '\0');
  file.read_at(std::max<Count>(FileStamp::of(file).size, 8) - 4, end);
  return (end == "PAR1" || end == encrypted_parquet) && file_starts_with(path, end);
}

}  // namespace rankfold
