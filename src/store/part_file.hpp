#pragma once

// A Part as a group of arrays in an HDF5 file.

#include <string>

#include "data/ratings.hpp"
#include "models/part.hpp"
#include "store/hdf5.hpp"

namespace rankfold {

/// The group of part `index` in a model.
inline std::string part_group(std::size_t index) {
  return index == interest_part ? "interest" : "parts/" + std::to_string(index);
}

/// The rows that stand in for an unknown user and an unknown item.
using Fallbacks = PerSide<FactorTable>;

/// The mean user and the mean item, with a weight for each own row. Collective.
Fallbacks mean_rows(const Communicator& comm, const Part& part,
                    const PerSide<std::vector<Count>>& weights);

/// Collective.
void write_part(Hdf5Writer& file, const std::string& group, const Part& part,
                std::span<const TableSpec> tables);
void write_fallbacks(Hdf5Writer& file, const std::string& group, const Fallbacks& fallbacks);

/// One rank's rows of a table. Not collective.
Factors read_table(const Hdf5Reader& file, const std::string& group, const TableSpec& table,
                   const Partition& rows, int rank);

/// This rank's rows of the tables named. Collective.
Part read_part(const Hdf5Reader& file, const Communicator& comm, const std::string& group,
               std::span<const TableSpec> tables, const Ratings& ratings);

/// Not collective.
Fallbacks read_fallbacks(const Hdf5Reader& file, const std::string& group,
                         std::span<const TableSpec> tables);

/// Any ascending rows of one table, whoever owns them. Not collective.
FactorTable read_rows(const Hdf5Reader& file, const std::string& group, const TableSpec& table,
                      std::span<const RowNumber> rows);

}  // namespace rankfold
