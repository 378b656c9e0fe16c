#pragma once

// A Part as a group of arrays in an HDF5 file.

#include <string>

#include "data/ratings.hpp"
#include "models/components.hpp"
#include "store/hdf5.hpp"

namespace rankfold {

/// A table's vectors or its extras, as a file has them.
struct TableArray {
  std::string path;
  std::size_t columns;
  bool is_extras;
  Element element;

  [[nodiscard]] const float* of(RowView row) const { return is_extras ? row.extras : row.vector; }
};

/// Those of the two that have any columns.
std::vector<TableArray> arrays_of(const std::string& group, const TableSpec& table);

/// The rows that stand in for an unknown user and an unknown item.
using Fallbacks = PerSide<FactorTable>;

/// From the mean user and the mean item, with a weight for each own row. Collective.
Fallbacks fallbacks_of(const Communicator& comm, const Method& method, const Part& part,
                       const PerSide<std::span<const Count>>& weights);

// These are collective.
void write_part(Hdf5Writer& file, const PartSpec& spec, const Part& part);
/// What write_part() adds to the tables' rows: the numbers, and the names of the columns.
void write_numbers(Hdf5Writer& file, const PartSpec& spec, const Numbers& numbers);
void write_fallbacks(Hdf5Writer& file, const std::string& group, const Fallbacks& fallbacks);

/// One rank's rows of a table. Not collective.
Factors read_table(const Hdf5Reader& file, const std::string& group, const TableSpec& table,
                   const Partition& rows, int rank);

/// This rank's rows of all tables. Collective.
Part read_part(const Hdf5Reader& file, const Communicator& comm, const PartSpec& spec,
               const Ratings& ratings);

// These are not collective. A number that the file lacks keeps its starting value.
Numbers read_numbers(const Hdf5Reader& file, const PartSpec& spec);
Fallbacks read_fallbacks(const Hdf5Reader& file, const PartSpec& spec);

/// Any ascending rows of one table, whoever owns them. Not collective.
FactorTable read_rows(const Hdf5Reader& file, const std::string& group, const TableSpec& table,
                      std::span<const RowNumber> rows);

}  // namespace rankfold
