#pragma once

// Solvers that only add something up, in one pass.

#include "solvers/row_solver.hpp"

namespace rankfold {

/// Sets a row to the sum of its neighbours, over the vector and the first `summed.extras` extras.
class NeighbourSum final : public RowSolver {
 public:
  explicit NeighbourSum(RowShape summed) : sum_(summed, 1) {}

  void begin(const Row& row) override;
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;

 private:
  FactorTable sum_;
};

/// Sums term(row, neighbour, rating) over a row's ratings.
struct PairTerms {
  RowShape shape;  ///< What `term` reads of the row.
  std::function<double(RowView row, RowView neighbour, float rating)> term;
  /// Optional. Gets the sum, which is also the row's data loss.
  std::function<void(const Row&, double sum)> use{};
};

class PairSum final : public RowSolver {
 public:
  explicit PairSum(const PairTerms& terms) : terms_(terms), probe_(terms.shape, 1) {}

  void begin(const Row& row) override;
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;

 private:
  const PairTerms& terms_;
  Buffer<float> ratings_{block_length};
  FactorTable probe_;
  double sum_ = 0;
};

}  // namespace rankfold
