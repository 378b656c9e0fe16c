#pragma once

// Cells that hold several values.

#include <deque>

#include "rankfold/input.hpp"

namespace rankfold {

/// The values in `a|b`, `a, b`, `a;b` or `['a', 'b']`, or else the whole text.
void split_cell(std::string_view text, std::vector<std::string_view>& values);

/// `table`, where each column of text such as `[0.5, -1.25]` has become an embedding, whose numbers
/// are in `storage`. Refuses one whose lists differ in length.
FeatureColumns with_embeddings(FeatureColumns table, std::deque<std::vector<float>>& storage);

}  // namespace rankfold
