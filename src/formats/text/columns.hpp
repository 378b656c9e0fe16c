#pragma once

#include <string>

#include "formats/text/column_names.hpp"
#include "formats/text/sample.hpp"

namespace rankfold::text {

/// The start of a table.
struct TableHead {
  Names names;  ///< None without a header.
  Rows rows;
  std::size_t width = 0;
  bool commas = false;  ///< Whether they separate the cells.
};

/// Refuses a malformed --columns.
void check_columns_option(const ReadOptions& options);

/// The column of each role that `options` need: by --columns, else by name, else by position.
/// Where that would be a guess, throws an Error that shows the columns.
Columns find_columns(const TableHead& table, const ReadOptions& options);

/// Such as: user "userId", item "movieId", rating in column 3.
std::string describe(const Columns& columns, Names names);

}  // namespace rankfold::text
