#pragma once

#include <span>
#include <vector>

#include "comm/communicator.hpp"

namespace rankfold {

/// A row's sums are taken in strands of this many ratings, each from zero, and the strands' sums
/// are then added in order. So a very long row keeps its accuracy, and many ranks and threads can
/// work on it at once. The bits of every model depend on this number.
inline constexpr Count strand_length = 16384;

/// A row costs about as much as this many ratings, for the purpose of balancing work.
inline constexpr Count row_overhead = 32;

/// The longest row that one thread can take whole without holding up the others. All ranks share a
/// longer one, and each must get enough of it to be worth a message.
constexpr Count longest_fair_row(Count ratings, Count ranks, Count threads) {
  const Count workers = ranks * threads;
  return workers == 1 ? ratings : std::max({strand_length, ratings / workers / 4, 64 * ranks});
}

/// Rows with about equally many ratings.
struct LengthClass {
  Count longest;  ///< No row of the class is longer, and every row of the next is.
  double rows;
  double ratings;

  [[nodiscard]] double mean() const { return ratings / rows; }
};

/// How long the rows of one side are, over all ranks: ascending classes, none of them empty.
using RowLengths = std::vector<LengthClass>;

/// From the number of ratings of each of this rank's rows. Collective.
RowLengths lengths_of(const Communicator& comm, std::span<const Count> counts);

/// Rows that are all equally long.
inline RowLengths even_lengths(Count rows, Count ratings) {
  return {{divide_up(ratings, rows), static_cast<double>(rows), static_cast<double>(ratings)}};
}

}  // namespace rankfold
