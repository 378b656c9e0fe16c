#pragma once

#include "solvers/penalty.hpp"
#include "solvers/point.hpp"
#include "solvers/row_solver.hpp"

namespace rankfold {

/// What a row x with n ratings is charged for each coordinate:
///
///     Σ (ridge + weight_d) (x_d − m_d)² + (spread_d + n doubt_d) x_d²
///
/// The first term is the penalty. The second counts as data: it stands for pairs that were not
/// observed, or for the neighbours' variance.
struct Charges {
  explicit Charges(std::size_t k) : weight(k), spread(k), doubt(k), curvature(k), mean(k) {}

  Penalty ridge;
  Point weight;
  Point spread;
  Point doubt;
  Point curvature;  ///< What a rating adds to the system's diagonal on average, its doubt included.
  Point mean;       ///< m is this,
  std::vector<const FactorTable*> shifts;  ///< plus the row's own in each of these.
  std::size_t count_extra = 0;  ///< If it is not zero, the row's extra there takes the place of n.
};

/// A block of one row's ratings, as a problem sees it.
struct RowBlock {
  const RatingRun& run;
  const Block& block;
  const float* own;  ///< The first LeastSquaresProblem::own_extras of the row.

  void read_ratings(float* out) const { run.read_ratings(block, out); }
  [[nodiscard]] double time(std::size_t j) const { return run.time(block, j); }
};

/// What each row of a half-sweep minimises. With the scores s_j = u · v_j + b:
///
///     Σ (w_j s_j² − 2 t_j s_j + q_j) + uᵀG u + the charges
struct LeastSquaresProblem {
  /// What a rating's terms are, given its w_j and a number y_j.
  enum class Form {
    squares,  ///< w_j (s_j − y_j)²
    picks,    ///< (1 + w_j) (s_j − y_j)² for y_j of 0 or 1, less the s_j² that `spread` counts.
  };

  std::size_t k;
  std::function<void(const RowBlock&, float*)> targets;    ///< Writes the y_j.
  std::function<void(const RowBlock&, float*)> weights{};  ///< Writes the w_j; else they are one.
  Form form = Form::squares;
  std::size_t own_extras = 0;
  Charges charges{k};
  /// G as a whole kernels::Square, or null for zero. Only ExactLeastSquares takes one.
  const float* gram = nullptr;
  bool has_bias = false;
  bool has_even_weights = false;  ///< No few of a row's outweigh the rest.
  bool has_loss = true;           ///< Otherwise conjugate gradients save the time, and report zero.

  /// Conjugate gradients move a row this many times as far as they should, which is below two. The
  /// other side is about to move too, so that saves sweeps (successive over-relaxation).
  float overshoot = 1;
};

/// Room for the terms of one block, and what they need of the row, which is part of the probe.
class BlockTerms {
 public:
  explicit BlockTerms(const LeastSquaresProblem& problem) : problem_(problem) {}

  void begin(const Row& row) { std::copy_n(row.extras, own_.size(), own_.begin()); }
  void list(const Wire& wire) { wire.numbers(own_.data(), own_.size()); }

  [[nodiscard]] const float* own_extras() const { return own_.data(); }

  /// Only the weights, which is all that the matrix depends on.
  kernels::Terms weights(const RatingRun& run, const Block& block);

  /// The constants may be null, for t_j².
  kernels::Terms all(const RatingRun& run, const Block& block);

  /// The same with constants.
  kernels::Terms spelled_out(const RatingRun& run, const Block& block);

 private:
  const LeastSquaresProblem& problem_;
  std::vector<float> own_ = std::vector<float>(problem_.own_extras);
  Buffer<float> weights_{block_length};
  Buffer<float> targets_{block_length};
  Buffer<float> constants_{block_length};
};

}  // namespace rankfold
