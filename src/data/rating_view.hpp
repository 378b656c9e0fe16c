#pragma once

#include "data/rating_matrix.hpp"

namespace rankfold {

/// The ratings of a matrix as the rows of one side see them, perhaps without some. It copies none.
struct RatingView {
  const RatingMatrix* matrix;
  bool is_transposed = false;                   ///< Its rows are the matrix's columns.
  const std::vector<bool>* left_out = nullptr;  ///< By position in the matrix; null for none.

  [[nodiscard]] RatingView transposed() const { return {matrix, !is_transposed, left_out}; }
  [[nodiscard]] bool has(Count position) const {
    return left_out == nullptr || !(*left_out)[position];
  }

  /// The ratings at some positions of the matrix, with this view's rows and columns.
  [[nodiscard]] std::vector<Entry> entries(Range positions) const;

  /// Their times, if the matrix keeps any.
  [[nodiscard]] std::vector<double> times(Range positions) const;

  /// The number of ratings in each row that this rank owns under `rows`. Collective.
  [[nodiscard]] std::vector<Count> own_counts(const Communicator& comm,
                                              const Partition& rows) const;
};

}  // namespace rankfold
