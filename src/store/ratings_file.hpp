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

/// What a rating's time takes there. Not collective.
Count time_bytes_in_file(const RatingSummary& summary);

// Pieces of write_ratings().
void write_summary(Hdf5Writer& file, const RatingSummary& summary, const Provenance& provenance);
void write_times(Hdf5Writer& file, const Communicator& comm, const RatingTimes& times,
                 const RatingSummary& summary);
void write_values(Hdf5Writer& file, const Communicator& comm, const RatingValues& values);
/// `items` gives those of this rank's `count` ratings.
void write_items(Hdf5Writer& file, const Communicator& comm, const RatingSummary& summary,
                 Count count, const NumberSource& items);

/// Writes a prepared file.
void write_prepared(const Communicator& comm, const Destination& destination,
                    const Ratings& ratings);

/// Whether write_ratings() included the ratings. Not collective.
bool has_matrix(const Hdf5Reader& file);

/// Refuses all but prepared data and models that keep their ratings. Not collective.
void expect_ratings(const Hdf5Reader& file);

/// Not collective.
RatingSummary read_summary(const Hdf5Reader& file);
Provenance read_provenance(const Hdf5Reader& file);

/// Those two, without any ids or ratings. Not collective.
Ratings read_description(const Hdf5Reader& file);

/// The ids and counts of one side.
Dictionary read_dictionary(const Hdf5Reader& file, const Communicator& comm, Side side);

Dictionary read_feature_names(const Hdf5Reader& file, const Communicator& comm, Side side);

/// Reads the ids, counts, summary and provenance, but no features. Every row of the matrix is
/// empty.
Ratings read_ids(const Hdf5Reader& file, const Communicator& comm);

/// The times that `read` gives for some positions, on all threads. Not collective.
RatingTimes read_times(const TimeGrid& grid, Range positions,
                       const std::function<void(Range, double*)>& read);

/// Fills in the matrix of what read_ids() returned.
void read_matrix(const Hdf5Reader& file, const Communicator& comm, Ratings& ratings);

}  // namespace rankfold
