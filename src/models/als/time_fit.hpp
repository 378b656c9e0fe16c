#pragma once

#include "models/common/time_effects.hpp"
#include "solvers/least_squares_problem.hpp"

namespace rankfold::als {

/// Fits each of a row's time effects to the residuals of its ratings, with all else fixed.
///
/// Its loss is what learning the ridge needs (MacKay 1992): as data, how many effects the ratings
/// determine, and as penalty, the effects' squares.
class TimeFit final : public RowSolver {
 public:
  struct Task {
    const LeastSquaresProblem& problem;  ///< Its targets are less the effects of both sides.
    const TimeEffects& effects;
    Side side;
    float ridge;
  };

  explicit TimeFit(const Task& task) : task_(task), terms_(task.problem), point_(task.problem.k) {}

  static double hop_bytes(RowShape shape) {
    return pass_overhead_bytes + wire_bytes(shape) + 2 * sizeof(Sums);
  }

  void begin(const Row& row) override;
  void clear() override { residuals_ = weights_ = {}; }
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;
  void list_probe(const Wire& wire) override;
  void list_sums(const Wire& wire) override;

 private:
  /// The last is for the ratings that have no effect.
  using Sums = std::array<float, TimeEffects::slots + 1>;

  const Task& task_;
  BlockTerms terms_;
  Buffer<float> scores_{block_length};
  Point point_;
  Sums residuals_{};
  Sums weights_{};
};

}  // namespace rankfold::als
