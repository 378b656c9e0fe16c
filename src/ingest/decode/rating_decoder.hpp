#pragma once

// Ratings, pairs and lists of ids, from the columns of any source.

#include "ingest/decode/batches.hpp"
#include "ingest/decode/table_reader.hpp"

namespace rankfold::ingest {

/// `options` are those that `reader` was made with.
std::unique_ptr<BatchSource> decode_ratings(const Communicator& comm, TableReader reader,
                                            const ReadOptions& options);

/// A column of ids as text, with an empty one for each that is missing.
IdList decode_ids(const ColumnBatch& batch, const TablePlan& plan, Side side);

}  // namespace rankfold::ingest
