#pragma once

// Tables of features, joined to a set of ratings. All is collective.

#include <optional>

#include "data/building/ratings_builder.hpp"
#include "ingest/feature_table.hpp"
#include "ingest/selection.hpp"
#include "rankfold/options/general.hpp"

namespace rankfold {

inline const PathOption& features_option(Side side) {
  return side == Side::users ? option::user_features : option::item_features;
}

using FeatureTables = PerSide<std::optional<FeatureTable>>;

FeatureSummary summary_of(const FeatureTable& table);

/// Restates a table's values as a model takes them, and returns the number of each of this rank's
/// features among the model's `names`, which came from a table of `ids` ids. Features that the
/// model lacks are left out.
///
/// A tag weighs log(1 + ids / the ids that have it), and an id's tags of one column together have
/// length one. So a single category is 1, and many tags say no more than a few.
Buffer<RowNumber> weigh_features(const Communicator& comm, FeatureTable& table,
                                 const Dictionary& names, Count ids);

/// A table of `side` without the lines of the users whom `cut` forgets.
FeatureTable without_forgotten(const Communicator& comm, FeatureTable table, Side side,
                               const Cut& cut);

/// The ratings with the tables as their features. Its rows are the ids that have a rating or a line
/// in a table.
Ratings with_features(const Communicator& comm, const Ratings& ratings, FeatureTables tables);

}  // namespace rankfold
