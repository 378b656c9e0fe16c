#pragma once

#include <cmath>
#include <functional>

#include "data/factors.hpp"
#include "data/rating_matrix.hpp"
#include "kernels/rows.hpp"

namespace rankfold {

/// The most ratings that a solver hands to a kernel at a time.
inline constexpr std::size_t block_length = kernels::max_gathered;

/// At most block_length consecutive ratings of a run, with the fixed rows that they point to.
struct Block {
  std::size_t first;  ///< The position of the block's first rating within the run.
  kernels::Gathered vectors;
  const float* extras_table;
  std::size_t extras_per_row;

  [[nodiscard]] std::size_t size() const { return vectors.index.size(); }
  [[nodiscard]] const float* extras(std::size_t j) const {
    return extras_table + vectors.index[j] * extras_per_row;
  }
  /// An array with a number for each rating, and its padding. A loop over that has no odd end.
  [[nodiscard]] std::span<float> padded(float* numbers) const {
    return {numbers, kernels::padded(size())};
  }
  [[nodiscard]] float bias(std::size_t j) const { return extras(j)[bias_column]; }
  [[nodiscard]] RowView neighbour(std::size_t j) const { return {vectors.row(j), extras(j)}; }
};

/// Consecutive ratings of one row, in a place where their neighbours are at hand.
struct RatingRun {
  const RatingValues& values;
  Range positions;                   ///< Of the run in `values`.
  const FactorTable& table;          ///< The neighbours,
  std::span<const RowNumber> index;  ///< and each one's place there. It runs on, for prefetching.
  Count first = 0;                   ///< The position of the run's first rating within its row.
  float* notes = nullptr;
  const RatingTimes* times = nullptr;  ///< By position, like `values`; null unless they are used.

  [[nodiscard]] std::size_t size() const { return positions.size(); }

  /// The length of an array of notes.
  [[nodiscard]] std::size_t width() const { return kernels::padded(size()); }

  /// One of the solver's arrays with a number for each rating. They lie back to back, and last
  /// from one pass over the row to the next.
  [[nodiscard]] float* note(std::size_t array) const { return notes + array * width(); }

  void read_ratings(const Block& block, float* out) const {
    const Count at = positions.begin + block.first;
    if (values.levels.empty()) return values.read({at, at + block.size()}, out);
    kernels::decode(values.codes.from(at), block.size(), values.levels, out);
  }

  /// In seconds, or NaN if it is not known.
  [[nodiscard]] double time(const Block& block, std::size_t j) const {
    return times != nullptr ? (*times)[positions.begin + block.first + j] : NAN;
  }

  /// Calls visit(block) for each block in order.
  template <class Visit>
  void for_each_block(Visit visit) const {
    for (std::size_t at = 0; at < size(); at += block_length) {
      const std::size_t count = std::min(block_length, size() - at);
      visit(Block{
          at,
          {table.vector(0), table.stride(), index.subspan(at, count), index.size() - at - count},
          table.extras(0),
          table.shape().extras});
    }
  }
};

}  // namespace rankfold
