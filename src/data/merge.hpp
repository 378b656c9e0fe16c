#pragma once

// The two ways in which ratings change. Merging the parts of an input, in any grouping, gives the
// ratings that reading them at once gives. Whatever takes a communicator is collective.

#include <span>

#include "data/ratings.hpp"

namespace rankfold {

/// All ids and ratings of some parts, which come in input order. A part may be lines, built with
/// Repeats::keep, or only ids. The provenance is that of all together; features are left out.
Ratings merge(const Communicator& comm, std::span<const Ratings* const> parts, MergeRule rule);

/// The same for a few users, who are the same rows of both matrices.
RatingMatrix merge(const RatingMatrix& kept, const RatingMatrix& fresh, MergeRule rule);

/// For each id that a rank owns, whether it stays even without ratings; empty if none does.
using SpareIds = PerSide<std::vector<bool>>;

/// Only the `chosen` ratings and their ids, with the provenance of the whole. Features are left
/// out.
Ratings derive(const Communicator& comm, const Ratings& whole, const RatingMask& chosen,
               const SpareIds& spare = {});

/// The same for a split's part or a fold. It has none of the whole's inputs entire, so its ledger
/// has only itself.
Ratings sample_of(const Communicator& comm, const Ratings& whole, const RatingMask& chosen);

/// Ratings that have only these ids of one side, for merge().
Ratings only_ids(const Dictionary& ids, Side side);

/// How many of the ratings in `some` are of a pair that `all` has too.
Count common_pairs(const Communicator& comm, const Ratings& some, const Ratings& all);

/// Whether repeated_events() could find any. Not collective.
bool may_repeat_events(const RatingSummary& old, const RatingSummary& lines);

/// Whether dated `lines` plainly repeat events that `old` has counted, as an export does that
/// overlaps an earlier one. Then nearly all of their lines up to `old`'s latest time are of a pair
/// that it has, at that time or later, and many at exactly that time. Returns how many those are.
Count repeated_events(const Communicator& comm, const Ratings& old, const Ratings& lines);

}  // namespace rankfold
