#pragma once

#include "solvers/row_charges.hpp"

namespace rankfold {

/// A few conjugate-gradient steps on a row's system A x = b, from the row's previous value, and
/// preconditioned by the diagonal that the problem's Charges estimate. The matrix is never formed:
/// one pass gives the residual, and each step takes another. The neighbours may be halved.
class ConjugateGradients final : public RowSolver {
 public:
  /// Where ratings weigh about the same, the length of the last step is judged from so many of
  /// them. A row's neighbours are in the order of their ids' hashes, so its first are a random
  /// sample. It costs about 2% of that step's gain, and saves a long row a whole pass.
  static constexpr Count curvature_sample = 128;

  ConjugateGradients(const LeastSquaresProblem& problem, int steps);

  /// The bytes that a row's passes send from one rank to the next.
  static double hop_bytes(std::size_t k, int steps);

  [[nodiscard]] bool has_loss() const override { return problem_.has_loss; }
  void begin(const Row& row) override;
  [[nodiscard]] Count reach() const override {
    const bool may_sample = !problem_.weights || problem_.has_even_weights;
    return pass_ == Pass::curvature && may_sample ? curvature_sample : ~Count{0};
  }
  void clear() override;
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;
  void list_probe(const Wire& wire) override;
  void list_sums(const Wire& wire) override;
  void list_state(const Wire& wire) override;

 private:
  /// What the ratings add in a pass, at the probe p.
  enum class Pass : std::uint8_t {
    residual,   ///< To b − A p, and to the objective.
    product,    ///< To −A p.
    curvature,  ///< Only to pᵀA p, which is all that the last step needs.
  };

  void list(const Wire& wire, Point& point) const;
  void take_residual(const Row& row);
  bool choose_direction(const Row& row);
  bool take_step(const Row& row);

  const LeastSquaresProblem& problem_;
  int steps_;
  std::size_t stride_ = kernels::padded(problem_.k);
  BlockTerms terms_{problem_};
  RowCharges charges_{problem_};

  // The probe: the row itself, and from then on the direction.
  Pass pass_ = Pass::residual;
  Point probe_{problem_.k};

  // The sums.
  Point sum_{problem_.k};
  kernels::LaneSum value_;

  // The state.
  Point residual_{problem_.k};
  kernels::Direction direction_{};
  double objective_ = 0;
  int steps_begun_ = 0;
};

}  // namespace rankfold
