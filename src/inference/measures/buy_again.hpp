#pragma once

#include "inference/lists/search/scoring.hpp"
#include "inference/trained_model.hpp"

namespace rankfold {

/// The baseline that lists each user's own `earlier` items: the most often picked first, then the
/// latest, and then the most popular. `filler` has an equally long list for each user, from which
/// the rest comes. may_list(user, item, its number of ratings) says which earlier ones may be
/// listed. Collective.
std::vector<Scored> buy_again(const Communicator& comm, const TrainedModel& model,
                              const RatingMatrix& earlier, std::span<const Scored> filler,
                              const std::function<bool(Count, RowNumber, Count)>& may_list);

}  // namespace rankfold
