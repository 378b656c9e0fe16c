#pragma once

// A few ids, or a few users' ratings, straight from a model's file. Only writing is collective.

#include <span>

#include "data/ratings.hpp"
#include "formats/hdf5/hdf5.hpp"

namespace rankfold {

/// The row of an id, or no_row.
RowNumber look_up_id(const Hdf5Reader& file, Side side, std::string_view id);

IdList look_up_rows(const Hdf5Reader& file, Side side, std::span<const RowNumber> rows);

/// Writes the index that look_up_ratings() needs.
void write_row_starts(Hdf5Writer& file, const Communicator& comm, const RatingMatrix& by_user);

bool has_row_starts(const Hdf5Reader& file);

/// The ratings of `users`, as the rows from zero on, with their values as floats. A user may be
/// no_row.
RatingMatrix look_up_ratings(const Hdf5Reader& file, std::span<const RowNumber> users);

}  // namespace rankfold
