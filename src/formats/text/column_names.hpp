#pragma once

// The names that people and programs give to columns.

#include <span>
#include <string>
#include <string_view>

#include "formats/text/layout.hpp"
#include "formats/text/text_reader.hpp"

namespace rankfold::text {

using Names = std::span<const std::string>;

/// How surely a name stands for a role. The best fit wins, so "movieId" goes before "title".
enum class Fit { none, possible, likely, certain };

Fit fit(std::string_view name, Role role, Fields fields);

/// Whether a name is one that row numbers get, such as "", "id" or "Unnamed: 0".
bool is_index_name(std::string_view name);

/// Whether a line's cells have the usual names of two roles, or the names that --columns gives.
bool is_named_header(Names cells, const ReadOptions& options);

/// The column with this name, in any letter case if none has it exactly, or no_column.
int column_named(Names names, std::string_view name);

inline bool is_list(Fields fields) { return fields == Fields::users || fields == Fields::items; }

inline bool wants_values(Fields fields) {
  return fields == Fields::ratings || fields == Fields::counts;
}

}  // namespace rankfold::text
