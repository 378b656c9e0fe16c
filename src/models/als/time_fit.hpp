#pragma once

#include "models/common/effect_sums.hpp"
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
    return pass_overhead_bytes + wire_bytes(shape) + EffectSums::wire_bytes;
  }

  void begin(const Row& row) override;
  void clear() override { sums_ = {}; }
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;
  void list_probe(const Wire& wire) override;
  void list_sums(const Wire& wire) override { sums_.list(wire); }

 private:
  const Task& task_;
  BlockTerms terms_;
  Buffer<float> scores_{block_length};
  Point point_;
  EffectSums sums_;
};

}  // namespace rankfold::als
