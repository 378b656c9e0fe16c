#pragma once

// Solvers that only add something up, in one pass.

#include "solvers/row_solver.hpp"

namespace rankfold {

/// Sets a row to the sum of its neighbours, over the vector and the first one or two extras.
/// `by_values` multiplies each neighbour by its rating, and any second extra by that again. Without
/// it, the neighbours may be halved.
class NeighbourSum final : public RowSolver {
 public:
  explicit NeighbourSum(RowShape summed, bool by_values = false)
      : sum_(summed, 1), values_(by_values ? block_length : 0) {}

  static double hop_bytes(RowShape summed) { return pass_overhead_bytes + wire_bytes(summed); }

  [[nodiscard]] bool has_loss() const override { return false; }
  void begin(const Row& /*row*/) override {}
  void clear() override;
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;
  void list_sums(const Wire& wire) override { list_row(wire, sum_); }

 private:
  void add_by_values(const RatingRun& run, const Block& block);

  FactorTable sum_;
  Buffer<float> values_;
};

/// A rating with its time, which may be NaN.
struct TimedRating {
  float value;
  double time;

  operator float() const { return value; }
};

/// Sums term(row, neighbour, rating) over a row's ratings.
struct PairTerms {
  RowShape shape;  ///< What `term` reads of the row.
  std::function<double(RowView row, RowView neighbour, TimedRating rating)> term;
  /// Optional. Gets the sum, which is also the row's data loss.
  std::function<void(const Row&, double sum)> use{};
};

class PairSum final : public RowSolver {
 public:
  explicit PairSum(const PairTerms& terms) : terms_(terms), probe_(terms.shape, 1) {}

  static double hop_bytes(RowShape shape) {
    return pass_overhead_bytes + wire_bytes(shape) + sizeof(double);
  }

  void begin(const Row& row) override { probe_.set_row(0, {row.vector, row.extras}); }
  void clear() override { sum_ = 0; }
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;
  void list_probe(const Wire& wire) override { list_row(wire, probe_); }
  void list_sums(const Wire& wire) override { wire.numbers(&sum_, 1); }

 private:
  const PairTerms& terms_;
  Buffer<float> ratings_{block_length};
  FactorTable probe_;
  double sum_ = 0;
};

}  // namespace rankfold
