#pragma once

// Which column of a table has which role. Where that would be a guess, these throw an Error that
// shows the columns.

#include <functional>

#include "ingest/plan/table_plan.hpp"

namespace rankfold::ingest {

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

  /// Gives a plan that has its columns their names and its facts. The description is such as: user
  /// "userId", item "movieId", rating in column 3.
  void describe(TablePlan& plan) const;

  [[noreturn]] void refuse_columns(std::string_view cause) const;

 private:
  [[nodiscard]] int named(Role role, std::size_t first, std::size_t end) const;
  [[nodiscard]] int chosen(std::string_view choice) const;
  void add_kinds(Columns& columns, const std::function<bool(int)>& has_numbers) const;
  [[nodiscard]] Columns by_choice() const;
  [[nodiscard]] Columns by_name(const std::function<bool(int)>& has_numbers) const;

  std::vector<std::string> first_line_;  ///< Empty if it is a header.
  std::vector<std::string> names_;
  std::size_t width_;
  const ReadOptions& options_;
};

/// Says that there are only pairs, and how to use them.
std::string no_ratings();

/// "column 1", "column 2" and so on.
std::vector<std::string> numbered_names(std::size_t count);

/// The id column of a table of features with these names: the best name for it, or else the first.
std::size_t id_column(Names names, Side side);

}  // namespace rankfold::ingest
