#pragma once

// The first lines of a file, from which its layout is worked out.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/text/cells.hpp"
#include "ingest/text/layout.hpp"

namespace rankfold::text {

struct Row {
  Count offset = 0;
  Count end = 0;  ///< The offset of its line end.
  std::string line;
  std::vector<std::string> cells;

  /// Empty if the row has no such cell.
  [[nodiscard]] std::string_view cell(std::size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
};

using Rows = std::span<const Row>;

/// The first records that are not blank, without cells. Refuses a file that is not text. The
/// separator may be empty for any usual one.
std::vector<Row> read_sample(const InputFile& file, std::string_view separator);

/// The rows that do not start as comments do. If all do, those that may start with an id.
std::vector<Row> without_comments(Rows rows);

/// The rows with their cells, less those that have only empty ones. Broken quotes give one cell.
std::vector<Row> split_rows(Rows rows, std::string_view separator);

bool has_number(const Row& row);

/// Whether there are rows, and `test` holds for the given cell of each.
bool all_in_column(Rows rows, std::size_t column, auto test) {
  return !rows.empty() &&
         std::ranges::all_of(rows, [&](const Row& row) { return test(row.cell(column)); });
}

bool any_in_column(Rows rows, std::size_t column, auto test) {
  return std::ranges::any_of(rows, [&](const Row& row) { return test(row.cell(column)); });
}

/// The number of columns in the rows of the commonest length, less empty ones at the end.
std::size_t usual_width(Rows rows);

/// Whether the first cells are whole numbers that go up by one, as row numbers do.
bool counts_up(Rows rows);

}  // namespace rankfold::text
