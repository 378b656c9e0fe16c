#pragma once

#include <vector>

#include "comm/communicator.hpp"
#include "data/rating_matrix.hpp"

namespace rankfold {

/// The ratings of a matrix as the rows of one side see them, perhaps without some. It copies none.
struct RatingView {
  const RatingMatrix* matrix;
  bool is_transposed = false;            ///< Its rows are the matrix's columns.
  const RatingMask* left_out = nullptr;  ///< Null for none.
  bool shows_times = true;

  [[nodiscard]] RatingView transposed() const {
    return {matrix, !is_transposed, left_out, shows_times};
  }

  [[nodiscard]] bool has(Count position) const {
    return left_out == nullptr || !(*left_out)[position];
  }

  /// That of the times that it shows, on this rank.
  [[nodiscard]] TimeGrid time_grid() const {
    return shows_times ? matrix->times.grid() : TimeGrid();
  }

  /// The matrix's times, or null if it shows none.
  [[nodiscard]] const RatingTimes* time_table() const {
    return shows_times && !matrix->times.empty() ? &matrix->times : nullptr;
  }

  /// The ratings at some positions of the matrix, with this view's rows and columns.
  [[nodiscard]] Buffer<Entry> entries(Range positions) const;

  /// Their times, if it shows any.
  [[nodiscard]] Buffer<double> times(Range positions) const;

  /// The number of ratings in each row that this rank owns under `rows`. Collective.
  [[nodiscard]] std::vector<Count> own_counts(const Communicator& comm,
                                              const Partition& rows) const;
};

}  // namespace rankfold
