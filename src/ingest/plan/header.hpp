#pragma once

// Tells a header from titles and data. A data line is never given up for either.

#include <optional>
#include <string_view>

#include "ingest/plan/column_names.hpp"
#include "ingest/plan/sample.hpp"

namespace rankfold::ingest {

/// Whether a line's cells have the usual names of two roles, or the names that --columns gives.
bool is_named_header(Names cells, const ReadOptions& options);

/// The first row with the usual names, if all above it are titles.
std::optional<SampleRow> named_header(SampleRows rows, const ReadOptions& options);

/// The header of any kind. `rows`, at least one, are `sample` split and without its comments.
std::optional<SampleRow> find_header(SampleRows sample, SampleRows rows, std::string_view separator,
                                     const ReadOptions& options);

}  // namespace rankfold::ingest
