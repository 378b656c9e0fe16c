#pragma once

// Ratings in HDF5: prepared data, and the history inside a model. All are collective.

#include <span>
#include <string>

#include "data/ratings.hpp"
#include "store/hdf5.hpp"

namespace rankfold {

/// Writes the ids, counts and summary, and with `with_matrix` the ratings themselves.
void write_ratings(Hdf5Writer& file, const Communicator& comm, const Ratings& ratings,
                   bool with_matrix = true);

// Two pieces of that.
void write_summary(Hdf5Writer& file, const RatingSummary& summary);
void write_values(Hdf5Writer& file, const RatingValues& values);

/// Writes a prepared file.
void write_prepared(const Communicator& comm, const Destination& destination,
                    const Ratings& ratings);

/// Whether write_ratings() included the ratings. Not collective.
bool has_matrix(const Hdf5Reader& file);

/// Refuses all but prepared data and models that keep their ratings. Not collective.
void expect_ratings(const Hdf5Reader& file);

/// Not collective.
RatingSummary read_summary(const Hdf5Reader& file);

/// The ids and counts of one side.
Dictionary read_dictionary(const Hdf5Reader& file, const Communicator& comm, Side side);

Dictionary read_feature_names(const Hdf5Reader& file, const Communicator& comm, Side side);

/// Reads the ids, counts and summary, but no features. Every row of the matrix is empty.
Ratings read_ids(const Hdf5Reader& file, const Communicator& comm);

/// Fills in the matrix of what read_ids() returned, with times if its summary has them.
void read_matrix(const Hdf5Reader& file, const Communicator& comm, Ratings& ratings);

}  // namespace rankfold
