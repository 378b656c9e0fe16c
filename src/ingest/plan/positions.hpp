#pragma once

// The roles of a table's columns, where its first rows have a say.

#include "ingest/plan/roles.hpp"
#include "ingest/plan/sample.hpp"

namespace rankfold::ingest {

/// By --columns, else by name, else by position. `plan` has the width and any header. Where that
/// would be a guess, throws an Error that shows the columns.
Columns find_columns(const TableHead& head, SampleRows rows, const TablePlan& plan,
                     const DataFile& file, const ReadOptions& options);

}  // namespace rankfold::ingest
