#pragma once

// Rows at home whose neighbours are on other ranks fetch them, a batch of rows at a time.

#include "exchange/row_fetch.hpp"
#include "exchange/row_updater.hpp"

namespace rankfold {

struct Batch {
  Range rows;       ///< Among this rank's.
  FetchPlan fetch;  ///< For the distinct neighbours of those rows.
};

/// Cuts the first `rows` rows of `ratings` into batches of at most `limit` ratings, and restates
/// their columns as places among what each batch fetches. Collective.
///
/// A batch with the columns 70 3 70 41 fetches the rows 3 41 70, and its columns become 2 0 2 1.
std::vector<Batch> plan_batches(const Communicator& comm, RatingMatrix& ratings, Count rows,
                                const Partition& fixed_rows, Count limit);

/// Updates batch after batch, while the rows of the next are on their way. Collective.
///
///     fetching    0   1   2
///     updating        0   1   2
void update_in_batches(const Communicator& comm, std::span<const Batch> batches, Count limit,
                       const Factors& fixed, RowUpdater& updater);

}  // namespace rankfold
