#pragma once

// Tables of features of users or items, as sparse matrices that no rank holds whole. The result
// does not depend on the number of ranks. All is collective.

#include "data/ratings.hpp"
#include "ingest/batch_source.hpp"
#include "ingest/feature_schema.hpp"

namespace rankfold {

struct FeatureTable {
  /// Its users are the table's ids, also those without a feature, and its items are the features. A
  /// category or a tag has the value 1. What is missing, and a number at its centre, is absent.
  Ratings matrix;
  FeatureSchema schema;
  Count totals = 0;  ///< The rows of totals that were left out.
};

/// Works out how to take each column, and leaves out the categories and tags that only one id has.
/// Refuses a repeated id, and a table without ids.
FeatureTable load_features(const Communicator& comm, const Input& input, Side side);

/// The same under the schema of an earlier table, whose columns this one must have. It leaves
/// nothing out, so it may have features that the earlier one lacks.
FeatureTable load_features(const Communicator& comm, const Input& input, Side side,
                           const FeatureSchema& schema);

/// The first step of load_features(), from a sample of the rows. It counts no features yet.
FeatureSchema infer_schema(const Communicator& comm, ingest::TableReader& table, Side side);

}  // namespace rankfold
