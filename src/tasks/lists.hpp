#pragma once

// What recommend, similar and evaluate share: which items may be listed, and how they are scored.

#include "inference/ranker.hpp"
#include "tasks/stored_model.hpp"
#include "tasks/use_model.hpp"

namespace rankfold {

/// The items among this rank's own that may be listed. Collective.
std::vector<RowNumber> choose_candidates(const Job& job, const StoredModel& stored,
                                         const ListOptions& options, const RatingsInput& format);

/// Loads what the users have rated, unless that is not to be left out. Collective.
void load_seen(const Communicator& comm, StoredModel& stored, const ListOptions& options);

/// Users score items as the model says.
Scoring model_scoring(const StoredModel& stored);

/// Users score an item by its number of ratings.
Scoring popularity_scoring(const Communicator& comm, const StoredModel& stored);

/// Items score each other by the cosine of their vectors, with all parts joined.
Scoring cosine_scoring(const StoredModel& stored);

}  // namespace rankfold
