#pragma once

// Which columns of a frame a call takes, and what their cells hold.

#include <deque>

#include "ingest/columns/roles.hpp"
#include "rankfold/input.hpp"

namespace rankfold {

/// Where in its values a line's cell is; nothing if it is marked as missing.
inline std::optional<std::size_t> cell_at(const FrameColumn& column, Count line) {
  if (!column.codes.empty() && column.codes[line] < 0) return std::nullopt;
  const std::size_t at = column.codes.empty() ? line : column.codes[line];
  return !column.is_missing.empty() && column.is_missing[at] ? std::nullopt : std::optional(at);
}

std::size_t lines_of(const FrameColumn& column);

/// A cell as a file would have it, perhaps in `room`.
std::string_view text_at(const FrameColumn& column, Count line, std::string& room);

/// Refuses ids that are real numbers too large for their type to tell neighbours apart.
void check_exact(const FrameColumn& ids, Side side);

/// A rank's lines in memory.
struct RoleColumns {
  std::array<FrameColumn, all_roles.size()> columns{};
  bool has_dates = false;  ///< As in Columns.
  InputFacts facts{};

  FrameColumn& operator[](Role role) { return columns[static_cast<std::size_t>(role)]; }
  const FrameColumn& operator[](Role role) const { return columns[static_cast<std::size_t>(role)]; }
};

/// By the rules for a file, which the first rank with lines applies for all. Collective.
RoleColumns choose_columns(const Communicator& comm, FrameReader& frame,
                           const ReadOptions& options);

/// A frame as a table of features, with the memory that the table points to.
class FrameFeatures {
 public:
  FrameFeatures(FrameReader& frame, Side side);
  FrameFeatures(const FrameFeatures&) = delete;
  FrameFeatures& operator=(const FrameFeatures&) = delete;

  FeatureColumns table;

 private:
  void add(const std::string& name, const FrameColumn& column);

  std::vector<std::string> ids_;
  std::deque<std::vector<double>> numbers_;
  std::deque<std::vector<std::string_view>> texts_;
};

}  // namespace rankfold
