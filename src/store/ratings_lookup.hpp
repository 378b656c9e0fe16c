#pragma once

// A few ids, or a few users' ratings, straight from a model's file. Only writing is collective.

#include <span>

#include "data/ratings.hpp"
#include "store/hdf5.hpp"

namespace rankfold {

/// A model's index says where the ratings of every 256th user start.
inline constexpr const char* starts_array = "ratings/starts";
inline constexpr Count users_per_start = 256;

/// Each rating's item, and the code of its value. Up to format version 2, they were not packed.
inline constexpr const char* packed_items_array = "ratings/item_bits";
inline constexpr const char* packed_codes_array = "ratings/code_bits";
inline constexpr const char* plain_items_array = "ratings/items";
inline constexpr const char* plain_codes_array = "ratings/codes";

/// Whole seconds where that is exact, and otherwise doubles.
inline constexpr const char* times_array = "ratings/times";

/// The one row of an id, or else the empty range where it would be.
Range place_of_id(const Hdf5Reader& file, Side side, std::string_view id);

/// The row of an id, or no_row.
RowNumber look_up_id(const Hdf5Reader& file, Side side, std::string_view id);

IdList look_up_rows(const Hdf5Reader& file, Side side, std::span<const RowNumber> rows);

/// Writes the index, which all that follows needs.
void write_row_starts(Hdf5Writer& file, const Communicator& comm, const RatingMatrix& by_user);

bool has_row_starts(const Hdf5Reader& file);

/// Where the ratings of a few consecutive users stand.
Range positions_of_users(const Hdf5Reader& file, Range users);

void look_up_items(const Hdf5Reader& file, Range positions, RowNumber* out);
void look_up_codes(const Hdf5Reader& file, Range positions, std::uint32_t* out);
void look_up_values(const Hdf5Reader& file, Range positions, float* out);

/// All NaN if the file has no times.
void look_up_times(const Hdf5Reader& file, Range positions, double* out);

/// The ratings of `users`, as the rows from zero on, with their values as floats. A user may be
/// no_row.
RatingMatrix look_up_ratings(const Hdf5Reader& file, std::span<const RowNumber> users);

}  // namespace rankfold
