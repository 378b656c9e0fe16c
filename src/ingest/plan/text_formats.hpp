#pragma once

// The steps of guess() for text. Each throws an Error or a BadLine.

#include "ingest/plan/roles.hpp"
#include "ingest/plan/sample.hpp"

namespace rankfold::ingest {

/// Ratings, pairs or ids in any format.
TablePlan guess_text(SampleRows sample, const DataFile& file, const ReadOptions& options);

/// The same in a separated table or a plain list.
TablePlan guess_table(SampleRows sample, const DataFile& file, const ReadOptions& options);

/// The dialect and the own columns' names of a table of features.
TablePlan guess_feature_text(SampleRows sample, Side side, const ReadOptions& options);

/// Whether lines without their comments are meant as JSON.
bool is_json(SampleRows lines);

/// The lines of JSON with a cell for each key, which `keys` gets.
std::vector<SampleRow> json_rows(SampleRows lines, std::vector<std::string>& keys,
                                 bool only_scalars);

}  // namespace rankfold::ingest
