#pragma once

#include <functional>

#include "data/factors.hpp"
#include "data/rating_matrix.hpp"

namespace rankfold {

/// A row update sees its ratings in blocks of this many, however the fixed rows reach this rank.
/// That is why every kind of exchange gives the same bits.
inline constexpr std::size_t block_length = kernels::max_gathered;

/// Consecutive ratings of one row, with the fixed rows that they point to.
struct Block {
  std::size_t first;  ///< The position of the block's first rating within the row.
  kernels::Gathered vectors;
  const float* extras_table;
  std::size_t extras_per_row;

  [[nodiscard]] std::size_t size() const { return vectors.index.size(); }
  [[nodiscard]] const float* extras(std::size_t j) const {
    return extras_table + vectors.index[j] * extras_per_row;
  }
  [[nodiscard]] RowView neighbour(std::size_t j) const { return {vectors.row(j), extras(j)}; }
};

/// One user or item while it is updated: its ratings, its neighbours and its own factor row.
struct Row {
  RowNumber number;
  std::size_t local;  ///< Its position in this rank's Factors.
  float* vector;
  float* extras;
  int thread;

  const RatingValues& values;
  Range positions;

  /// Where the neighbours are: in a table, or, if they are too many, fetched as they are needed.
  const FactorTable* table;
  std::span<const RowNumber> index;  ///< Runs on into the following rows, for prefetching.
  const std::function<Block(std::size_t)>* stream;

  [[nodiscard]] std::size_t size() const { return positions.size(); }

  void read_ratings(const Block& block, float* out) const {
    const Count first = positions.begin + block.first;
    values.read({first, first + block.size()}, out);
  }

  /// Calls visit(block) for each block in order. A row may be visited any number of times.
  template <class Visit>
  void for_each_block(Visit visit) const {
    for (std::size_t first = 0; first < size(); first += block_length) {
      const std::size_t count = std::min(block_length, size() - first);
      visit(stream != nullptr ? (*stream)(first)
                              : Block{first,
                                      {table->vector(0), table->stride(),
                                       index.subspan(first, count), index.size() - first - count},
                                      table->extras(0),
                                      table->shape().extras});
    }
  }
};

/// What a row adds to the objective.
struct RowLoss {
  double data = 0;
  double penalty = 0;
};

/// Updates one row. It runs on many threads at once and must not throw: a NaN loss reports failure.
using RowUpdate = std::function<RowLoss(const Row&)>;

}  // namespace rankfold
