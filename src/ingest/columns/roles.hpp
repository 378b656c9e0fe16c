#pragma once

// Which column of a table has which role. Where that would be a guess, these throw an Error that
// shows the columns.

#include <functional>

#include "ingest/columns/column_names.hpp"
#include "ingest/columns/source.hpp"

namespace rankfold {

/// The position of each role's column.
struct Columns {
  std::array<int, all_roles.size()> positions{no_column, no_column, no_column, no_column};
  bool has_dates = false;  ///< The name of the time column says so.

  int& operator[](Role role) { return positions[static_cast<std::size_t>(role)]; }
  int operator[](Role role) const { return positions[static_cast<std::size_t>(role)]; }

  [[nodiscard]] bool has(Role role) const { return (*this)[role] != no_column; }
  [[nodiscard]] bool uses(int column) const { return std::ranges::count(positions, column) > 0; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & has_dates;
    for (int& position : positions) archive & position;
  }
};

/// The columns of a file: its own, and after them those of its folders.
class TableHead {
 public:
  /// Without a header, `cells` are those of the first line.
  TableHead(std::vector<std::string> cells, bool has_header, Names folder_keys,
            const ReadOptions& options);

  /// By --columns or else by name. `has_numbers` tells whether one of the file's own columns does.
  [[nodiscard]] Columns find(const std::function<bool(int)>& has_numbers) const;

  /// The same with the time column, for a table that is sure to have a header. The only column of a
  /// list may then have any name but that of the other side.
  [[nodiscard]] Columns find_typed(const std::function<bool(int)>& has_numbers) const;

  /// The column whose name fits best, or no_column. A file's own goes before a folder's.
  [[nodiscard]] int named(Role role) const;

  /// Adds the time column by its name, unless there is one or none is wanted.
  void add_time(Columns& columns) const;

  /// The description is such as: user "userId", item "movieId", rating in column 3.
  [[nodiscard]] InputFacts facts(const Columns& columns) const;

  [[noreturn]] void refuse_columns(std::string_view cause) const;

 private:
  [[nodiscard]] int named(Role role, std::size_t first, std::size_t end) const;
  [[nodiscard]] int chosen(std::string_view choice) const;
  [[nodiscard]] Columns by_choice() const;
  [[nodiscard]] Columns by_name(const std::function<bool(int)>& has_numbers) const;

  std::vector<std::string> first_line_;  ///< Empty if it is a header.
  std::vector<std::string> names_;
  std::size_t width_;
  const ReadOptions& options_;
};

/// Says that there are only pairs, and how to use them.
std::string no_ratings();

/// The id column of a table of features with these names: the best name for it, or else the first.
std::size_t id_column(Names names, Side side);

}  // namespace rankfold
