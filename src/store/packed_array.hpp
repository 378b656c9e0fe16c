#pragma once

// An array of whole numbers of `width` bits each, back to back in words of 64 bits.

#include "data/packing/bit_array.hpp"
#include "store/hdf5.hpp"

namespace rankfold {

/// Writes the ranks' numbers in rank order. `source` gives this rank's `count`. Collective.
void write_packed(Hdf5Writer& file, const Communicator& comm, const std::string& array,
                  unsigned width, Count count, const NumberSource& source);

/// Reads only the words that hold the numbers at some places.
void read_packed(const Hdf5Reader& file, const std::string& array, unsigned width, Range places,
                 std::uint32_t* out);

}  // namespace rankfold
