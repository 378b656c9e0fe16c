#pragma once

// Cells that hold several values.

#include "ingest/sources/columns.hpp"

namespace rankfold::ingest {

/// The values in `a|b`, `a, b`, `a;b` or `['a', 'b']`, or else the whole text.
/// With `at_spaces`, they are words.
void split_cell(std::string_view text, std::vector<std::string_view>& values,
                bool at_spaces = false);

/// Turns a column of text such as `[0.5, -1.25]` into an embedding, and leaves any other as it is.
/// Refuses one whose lists differ in length.
void read_embedding(FrameColumn& column, Count rows, std::string_view name, Arena& arena);

}  // namespace rankfold::ingest
