#pragma once

// The roles of a table's columns, where its first rows have a say.

#include "ingest/text/sample.hpp"

namespace rankfold::text {

/// By --columns, else by name, else by position. `layout` has the width and any header. Where that
/// would be a guess, throws an Error that shows the columns.
Columns find_columns(const TableHead& head, Rows rows, const Layout& layout, const DataFile& file,
                     const ReadOptions& options);

}  // namespace rankfold::text
