#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/types.hpp"

namespace rankfold::text {

enum class Format { table, json_lines, matrix_market, netflix };

/// What a column means, in the order of --columns.
enum class Role { user, item, value, time };

inline constexpr std::array all_roles{Role::user, Role::item, Role::value, Role::time};

constexpr const char* name_of(Role role) {
  return std::array{"user", "item", "rating", "time"}[static_cast<std::size_t>(role)];
}

inline constexpr int no_column = -1;

/// The position of each role's cell in a line.
struct Columns {
  std::array<int, all_roles.size()> positions{no_column, no_column, no_column, no_column};

  int& operator[](Role role) { return positions[static_cast<std::size_t>(role)]; }
  int operator[](Role role) const { return positions[static_cast<std::size_t>(role)]; }

  [[nodiscard]] bool has(Role role) const { return (*this)[role] != no_column; }
  [[nodiscard]] bool uses(int column) const { return std::ranges::count(positions, column) > 0; }

  /// The fewest cells that hold every role.
  [[nodiscard]] std::size_t extent() const { return std::ranges::max(positions) + 1; }
};

/// The size line of a Matrix Market file.
struct MatrixSize {
  Count rows = 0;
  Count columns = 0;
  Count entries = 0;
};

/// All that is needed to parse any line of a file without having seen the lines before it.
struct Layout {
  Format format = Format::table;
  Count data_start = 0;   ///< The offset, after decompression, of the first line past the header.
  std::string separator;  ///< As CellSplitter takes it.
  std::string header;     ///< The line itself, which `cat` of several parts repeats.
  Columns columns;
  std::vector<std::string> keys;  ///< JSON Lines: the key that fills each cell.
  std::size_t min_width = 0;      ///< A line has at least this many cells,
  std::size_t width = 0;          ///< and any past this many are empty.
  bool decimal_comma = false;
  bool numeric_ids = false;  ///< Lines start with a whole number, so "#7,…" is commented out.
  bool symmetric = false;
  MatrixSize declared;
  std::string description;  ///< Empty for a file with no lines to go by.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & format & data_start & separator & header & keys & min_width & width;
    archive & decimal_comma & numeric_ids & symmetric & description;
    archive & declared.rows & declared.columns & declared.entries;
    for (int& position : columns.positions) archive & position;
  }
};

struct InputFile {
  std::string path;
  Count size = 0;  ///< On disk.
  bool gzip = false;
  Layout layout;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & path & size & gzip & layout;
  }
};

}  // namespace rankfold::text
