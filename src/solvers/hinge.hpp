#pragma once

#include "kernels/hinge.hpp"
#include "solvers/penalty.hpp"
#include "solvers/row_solver.hpp"
#include "solvers/step_search.hpp"

namespace rankfold {

/// What each row of a max-margin half-sweep minimises. A rating j has a term in each plane q:
///
///     Σ |y_qj| h( sign(y_qj) (u · v_j + base_qj + b_q) ) + ridge/2 · |u|² + bias_ridge/2 · |b −
///     c|²
///
/// The biases b are the row's first extras.
struct HingeProblem {
  std::size_t k;
  /// Writes a block's labels y and bases for one plane. The ratings are given.
  std::function<void(const Block&, const float* ratings, std::size_t plane, float* labels,
                     float* bases)>
      terms;
  std::size_t planes = 1;
  std::size_t biases = 0;  ///< None, one that all planes share, or one for each.
  Penalty penalty;
  float bias_share = 1;          ///< bias_ridge over ridge.
  std::vector<float> centres{};  ///< c; empty for zeros.
  /// A row with n ratings is charged for at least this less 3 n, and where it is shorter than this,
  /// its bias_share rises towards one.
  double short_length = 0;
};

/// How a HingeSolver moves a row: one of the first two is zero.
struct HingeSteps {
  /// Steps of nonlinear conjugate gradients with a line search, which needs no step length and
  /// never raises the objective. The loss is that afterwards.
  int conjugate = 0;
  /// The length of a single step against the gradient. The loss is that before it.
  float length = 0;
  /// The last conjugate step goes this many times as far as the line's minimum, if that still
  /// lowers the objective. Below two, such overrelaxation makes alternating sides converge sooner.
  float stretch = 1;
};

/// Lowers the objective of a HingeProblem. The labels and scores stay with the ratings as notes,
/// so a line search sends only numbers.
class HingeSolver final : public RowSolver {
 public:
  HingeSolver(const HingeProblem& problem, HingeSteps steps);

  /// The bytes that a row's passes send from one rank to the next.
  static double hop_bytes(const HingeProblem& problem, HingeSteps steps);

  [[nodiscard]] std::size_t note_arrays() const override { return 3 * problem_.planes; }
  void begin(const Row& row) override;
  void clear() override;
  void add(const RatingRun& run) override;
  std::optional<RowLoss> advance(const Row& row) override;
  void list_probe(const Wire& wire) override;
  void list_sums(const Wire& wire) override;
  void list_state(const Wire& wire) override;

 private:
  /// A vector, then the biases, each padded.
  using Coordinates = Buffer<float>;

  enum class Pass : std::uint8_t {
    start,      ///< Scores the probe, and sums the gradient and the value there.
    gradient,   ///< Moves the scores by the step, and sums the gradient there.
    direction,  ///< Finds how the scores change along the probe, and sums the line at zero.
    line,       ///< Sums the line at the step.
  };

  /// A run's notes, each with one array per plane.
  struct Notes;

  void score(const RatingRun& run, const Notes& notes);
  void add_gradient(const RatingRun& run, const Notes& notes);
  void project(const RatingRun& run, const Notes& notes);

  [[nodiscard]] bool sums_gradient() const {
    return pass_ == Pass::start || pass_ == Pass::gradient;
  }
  void list(const Wire& wire, Coordinates& point) const;
  void complete_gradient(const Row& row);
  bool choose_direction(const Row& row);
  [[nodiscard]] StepSearch::Quadratic penalty_along(const Row& row) const;
  void move(const Row& row, const Coordinates& direction, float length) const;
  [[nodiscard]] RowLoss loss(const Row& row) const;

  [[nodiscard]] float excess(const Row& row, std::size_t b) const {
    return problem_.centres.empty() ? row.extras[b] : row.extras[b] - problem_.centres[b];
  }
  [[nodiscard]] std::size_t bias_of(std::size_t plane) const {
    return stride_ + std::min(plane, problem_.biases - 1);
  }
  [[nodiscard]] float bias_in(const Coordinates& point, std::size_t plane) const {
    return problem_.biases > 0 ? point[bias_of(plane)] : 0;
  }

  const HingeProblem& problem_;
  HingeSteps steps_;
  std::size_t stride_ = kernels::padded(problem_.k);
  std::size_t length_ = stride_ + kernels::padded(problem_.biases);
  Buffer<float> ratings_{block_length};

  // The probe. Its point is the row itself, and from then on the direction.
  Pass pass_ = Pass::start;
  Coordinates probe_{length_};
  float step_ = 0;

  // The sums.
  Coordinates gradient_{length_};
  Buffer<kernels::LaneSum> slopes_{problem_.planes};
  kernels::LineSums line_;

  // The state.
  Coordinates scaled_{length_};  ///< The preconditioned gradient.
  struct State {
    float ridge = 0;
    float bias_ridge = 0;
    float data_loss = 0;
    float gradient_size = INFINITY;
    float beta = 0;
    int steps_begun = 0;
    StepSearch search{};
  } state_;
};

}  // namespace rankfold
