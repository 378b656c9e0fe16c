#pragma once

// What the name of an output promises. A file never holds anything else.

#include "platform/files.hpp"

namespace rankfold {

enum class NamedFormat {
  none,  ///< The extension means nothing in particular.
  tsv,
  csv,
  json_lines,
  parquet,
  hdf5,
  other,  ///< A format or compression that rankfold does not write.
};

NamedFormat format_named(const Path& path);

/// Refuses a name for a model or prepared data that promises something else.
void check_hdf5_name(const Path& path);

}  // namespace rankfold
