#pragma once

// Questions about the first lines of a table.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/sources/text/cells.hpp"

namespace rankfold::ingest {

using SampleRows = std::span<const SampleRow>;

/// The rows that do not start as comments do. If all do, those that may start with an id.
std::vector<SampleRow> without_comments(SampleRows rows);

/// The rows with their cells, less those that have only empty ones. Broken quotes give one cell.
std::vector<SampleRow> split_rows(SampleRows rows, std::string_view separator);

bool has_number(const SampleRow& row);

/// Whether there are rows, and `test` holds for the given cell of each.
bool all_in_column(SampleRows rows, std::size_t column, auto test) {
  return !rows.empty() &&
         std::ranges::all_of(rows, [&](const SampleRow& row) { return test(row.cell(column)); });
}

bool any_in_column(SampleRows rows, std::size_t column, auto test) {
  return std::ranges::any_of(rows, [&](const SampleRow& row) { return test(row.cell(column)); });
}

/// The number of columns in the rows of the commonest length, less empty ones at the end.
std::size_t usual_width(SampleRows rows);

/// Whether the first cells are whole numbers that go up by one, as row numbers do.
bool counts_up(SampleRows rows);

}  // namespace rankfold::ingest
