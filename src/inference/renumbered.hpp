#pragma once

#include "data/dictionary.hpp"

namespace rankfold {

/// Renumbering(rows) for rows below `bound`, or no_row. Unless they are few, all threads find them
/// by a bit for each row, without sorting.
Renumbering renumbered(std::span<const RowNumber> rows, Count bound);

}  // namespace rankfold
