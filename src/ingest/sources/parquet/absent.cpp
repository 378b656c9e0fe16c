#include "core/error.hpp"
#include "ingest/sources/parquet/parquet.hpp"

namespace rankfold {

void require_parquet(const Path& path) {
  refuse(
      "{}: this build of rankfold has no Parquet, because CMake found no Apache Arrow; build it in "
      "the conda environment of environment.yml (see docs/install.md), or use CSV",
      path.string());
}

namespace ingest {

SourceKind parquet_source() {
  return {"parquet", is_parquet_file, [](const std::string& path) -> std::unique_ptr<Source> {
            require_parquet(path);
            return nullptr;
          }};
}

}  // namespace ingest
}  // namespace rankfold
