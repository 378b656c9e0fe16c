#pragma once

// Signs that a set of ratings is not what it seems, whatever it was read from.

#include <optional>

#include "data/ratings.hpp"

namespace rankfold {

/// One value, or several that are nearly the same.
struct Level {
  float low;
  float high;
  Count count;
};

/// All values in ascending levels, of which there are at most 65,536. Collective.
std::vector<Level> levels_of(const Communicator& comm, const Ratings& ratings);

/// The levels that can be ratings. Those outside lie far from the bulk, as a typing error or a date
/// does, or are set apart from an even scale, as a mark for "not rated" is.
Range plausible_levels(std::span<const Level> levels);

/// Whether the values are plainly counts: whole numbers with a long tail, of which the smallest is
/// the commonest.
bool are_plain_counts(std::span<const Level> levels);

/// Whether zero is far commoner than the next level of a scale of stars, as "not rated" is.
bool has_unrated_zeros(std::span<const Level> levels);

/// An example, if many ids are lists of other ids, such as "514,510,531". Collective.
std::optional<std::string> listed_ids(const Communicator& comm, const Dictionary& ids);

/// Ids that are the same number in two spellings, such as 7 and 7.0 or 007.
struct Doubles {
  Count count;
  std::string plain;  ///< An example.
  std::string padded;
};

/// Nothing unless so many of the padded ids have a plain double that it is no accident. Collective.
std::optional<Doubles> doubled_ids(const Communicator& comm, const Dictionary& ids);

}  // namespace rankfold
