#pragma once

// The pieces of Ratings::summarise(), for ratings that are never whole in memory.

#include "core/id_list.hpp"
#include "data/rating_matrix.hpp"
#include "data/rating_summary.hpp"

namespace rankfold {

/// Compacts this rank's `values`, and sets the count and the statistics of all ranks'. Collective.
void describe_values(const Communicator& comm, RatingValues& values, RatingSummary& summary);

/// Puts this rank's `times` on their own grid, and describes all ranks', but for their fingerprint.
/// Collective.
TimeSummary describe_times(const Communicator& comm, RatingTimes& times, Count ratings);

inline TimeGrid grid_of(const TimeSummary& times) {
  return times.known == 0 ? TimeGrid() : TimeGrid{times.earliest, times.latest, times.per_second};
}

/// What a rating's time takes in memory. Times that are only planned for have no range.
inline double stored_time_bytes(const TimeSummary& times) {
  if (times.known > 0 && times.earliest == times.latest) return usual_time_bytes;
  return static_cast<double>(RatingTimes::width_for(grid_of(times)));
}

// A fingerprint is the sum of these over any pieces of the users, and of the items.

/// Of some users with these `ids`, and their ratings.
std::uint64_t fingerprint_of_users(const IdList& ids, const RatingMatrix& ratings);
std::uint64_t fingerprint_of_times(const RatingMatrix& ratings);
std::uint64_t fingerprint_of_items(const IdList& ids);

}  // namespace rankfold
