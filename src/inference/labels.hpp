#pragma once

#include "data/dictionary.hpp"
#include "rankfold/input.hpp"

namespace rankfold {

/// Reads a table of an id and its label, such as a user's segment or an item's group. Among more
/// columns, the label's is named `noun`. Calls visit(row, label) for this rank's lines whose id is
/// among `ids`, and `between` after each round of them. Collective, as `between` may be.
void read_labels(const Communicator& comm, const Input& table, Side side, const Dictionary& ids,
                 std::string_view noun,
                 const std::function<void(RowNumber, std::string_view)>& visit,
                 const std::function<void()>& between = {});

}  // namespace rankfold
