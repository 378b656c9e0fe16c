#pragma once

#include "solvers/row_penalty.hpp"

namespace rankfold {

/// A few conjugate-gradient steps on a row's system A x = b, from the row's previous value. The
/// matrix is never formed: one pass gives the residual, and each step takes another.
class ConjugateGradients final : public RowSolver {
 public:
  ConjugateGradients(const LeastSquaresProblem& problem, int steps);

  /// The bytes that a row's passes send from one rank to the next.
  static double hop_bytes(std::size_t k, int steps);

  void begin(const Row& row) override;
  void clear() override;
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;
  void list_probe(const Wire& wire) override;
  void list_sums(const Wire& wire) override;
  void list_state(const Wire& wire) override;

 private:
  /// What a pass gives at the probe p.
  enum class Pass : std::uint8_t {
    residual,   ///< b − A p, and the objective.
    product,    ///< −A p.
    curvature,  ///< Only pᵀA p, which is all that the last step needs.
  };

  void list(const Wire& wire, Point& point) const;
  double complete_pass(const Row& row);
  bool choose_direction(const Row& row);
  bool take_step(const Row& row, double curvature);

  const LeastSquaresProblem& problem_;
  int steps_;
  std::size_t stride_ = kernels::padded(problem_.k);
  BlockTerms terms_{problem_};
  RowPenalty penalty_{problem_};

  // The probe: the row itself, and from then on the direction.
  Pass pass_ = Pass::residual;
  Point probe_{problem_.k};

  // The sums.
  Point sum_{problem_.k};
  kernels::LaneSum value_;

  // The state.
  Point residual_{problem_.k};
  double residual_size_ = 0;
  double objective_ = 0;
  int steps_begun_ = 0;
};

}  // namespace rankfold
