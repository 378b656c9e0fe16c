#pragma once

#include <string>
#include <vector>

#include "core/types.hpp"

namespace rankfold::ingest {

enum class Format { table, json_lines, matrix_market, netflix, adjacency };

/// The size line of a Matrix Market file.
struct MatrixSize {
  Count rows = 0;
  Count columns = 0;
  Count entries = 0;
};

/// All that is needed to cut any line of a text file without having seen the lines before it.
struct Dialect {
  Format format = Format::table;
  Count data_start = 0;   ///< The offset, after decompression, of the first line past the header.
  std::string separator;  ///< As CellSplitter takes it.
  std::string header;     ///< The line itself, which `cat` of several parts repeats.
  std::vector<std::string> keys;  ///< JSON Lines: the name of each cell.
  std::size_t min_width = 0;      ///< A line has at least this many cells,
  std::size_t width = 0;          ///< and any past this many are empty.
  bool symmetric = false;
  MatrixSize declared;

  // What tells data that starts with '#' from a comment.
  std::vector<int> filled_columns;
  int number_column = -1;
  bool starts_with_digits = false;         ///< So "#7,…" is commented out.
  std::vector<std::string> other_headers;  ///< Comments of the sample that name the columns.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & format & data_start & separator & header & keys & min_width & width & symmetric;
    archive & declared.rows & declared.columns & declared.entries;
    archive & filled_columns & number_column & starts_with_digits & other_headers;
  }
};

}  // namespace rankfold::ingest
