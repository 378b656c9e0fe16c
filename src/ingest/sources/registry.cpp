#include "ingest/sources/source.hpp"

// Each is a folder here that defines `SourceKind NAME_source()`. Text takes any file, so it is
// last.
#define RANKFOLD_SOURCES \
  SOURCE(parquet)        \
  SOURCE(text)

namespace rankfold::ingest {

#define SOURCE(name) SourceKind name##_source();
RANKFOLD_SOURCES
#undef SOURCE

namespace {

#define SOURCE(name) name##_source(),
const std::array source_kinds{RANKFOLD_SOURCES};
#undef SOURCE

}  // namespace

const SourceKind& kind_of_file(const std::string& path) {
  return *std::ranges::find_if(source_kinds, [&](const auto& kind) { return kind.takes(path); });
}

const SourceKind& kind_named(std::string_view name) {
  return *std::ranges::find(source_kinds, name, &SourceKind::name);
}

}  // namespace rankfold::ingest
