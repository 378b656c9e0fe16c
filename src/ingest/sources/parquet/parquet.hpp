#pragma once

#include <fcntl.h>

#include "core/error.hpp"
#include "ingest/sources/source.hpp"
#include "ingest/sources/values.hpp"
#include "platform/file_kinds.hpp"
#include "platform/file_stamp.hpp"

namespace rankfold {

/// Refuses to go on with `path` if that is bound to fail for want of Arrow.
void require_parquet(const Path& path);

inline constexpr std::string_view encrypted_parquet = "PARE";

[[noreturn]] inline void refuse_encrypted(const std::string& path) {
  refuse("{} is an encrypted Parquet file; read it with its keys, and write a plain copy", path);
}

/// For ids that are to be written to `path`.
inline void require_utf8(std::span<const std::string_view> ids, const Path& path) {
  const auto odd = std::ranges::find_if_not(ids, is_utf8);
  if (odd == ids.end()) return;
  refuse("{}: id {} is not UTF-8, which Parquet requires; write a .tsv file instead", path.string(),
         shown(*odd));
}

/// Text may start with the same letters, but does not end with them too.
inline bool is_parquet_file(const std::string& path) {
  if (!file_starts_with(path, "PAR")) return false;
  if (file_starts_with(path, "PAR1\x15")) return true;
  const File file(path, O_RDONLY);
  std::string end(4, '\0');
  file.read_at(std::max<Count>(FileStamp::of(file).size, 8) - 4, end);
  return (end == "PAR1" || end == encrypted_parquet) && file_starts_with(path, end);
}

namespace ingest {
SourceKind parquet_source();
}

}  // namespace rankfold
