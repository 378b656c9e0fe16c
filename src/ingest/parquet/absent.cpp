#include "core/error.hpp"
#include "ingest/parquet/parquet.hpp"

namespace rankfold {

void require_parquet(const Path& path) {
  refuse(
      "{}: this build of rankfold has no Parquet, because CMake found no Apache Arrow; build it in "
      "the conda environment of environment.yml (see docs/install.md), or use CSV",
      path.string());
}

std::unique_ptr<BatchSource> open_parquet(const Communicator& /*comm*/,
                                          std::span<const DataFile> files,
                                          const ReadOptions& /*options*/) {
  require_parquet(files[0].path);
  return nullptr;
}

void read_parquet_features(const Communicator& /*comm*/, std::span<const DataFile> files,
                           Side /*side*/, const FeatureVisitor& /*visit*/) {
  require_parquet(files[0].path);
}

}  // namespace rankfold
