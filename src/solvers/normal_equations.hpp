#pragma once

#include "core/buffer.hpp"
#include "kernels/matrix.hpp"
#include "solvers/wire.hpp"

namespace rankfold {

/// One row's linear system, in its vector u and its bias b:
///
///     | matrix  cross  | | u |   | right      |
///     | crossᵀ  corner | | b | = | bias_right |
///
/// The bias is eliminated rather than made a column, so it costs no extra vector lanes. An object
/// is working space for one thread.
class NormalEquations {
 public:
  explicit NormalEquations(std::size_t k);

  // Summing, which may be broken off and taken up elsewhere.
  void clear();
  void add(const kernels::Gathered& rows, kernels::Terms terms);
  void list(const Wire& wire);
  static double wire_bytes(std::size_t k);

  /// Turns the sums into the system, and adds a matrix in the layout of kernels::Square, if any.
  void finish(const float* base = nullptr);

  /// Adds any k values to the matrix's diagonal, but never less than rounding has already blurred
  /// it by, so that a row with fewer ratings than factors can be solved however small λ is.
  void add_diagonal(const float* values = nullptr);

  /// Leaves a system in u alone: the Schur complement.
  void eliminate_bias();

  /// After eliminate_bias(), the b that goes with u.
  [[nodiscard]] float bias_for(const float* u) const;

  /// Solves for u by Cholesky. With `noise`, k standard normal draws, it samples u from the
  /// Gaussian with that mean and `matrix` as its precision. False if there is no solution.
  bool solve(float* u, const float* noise = nullptr);

  /// How far eliminate_bias() and solve() have lowered the objective from its value at zero.
  [[nodiscard]] double gain() const { return gain_; }

  [[nodiscard]] kernels::Square matrix() { return {space_.data(), k_}; }
  [[nodiscard]] float* right() { return vector(0); }
  [[nodiscard]] float* cross() { return vector(1); }

  float corner = 0;
  float bias_right = 0;

 private:
  [[nodiscard]] float* vector(std::size_t i) { return space_.data() + (stride_ + i) * stride_; }

  [[nodiscard]] kernels::GramSums gram_sums() {
    return {matrix(), wrapped_.data(), right(), cross()};
  }

  std::size_t k_;
  std::size_t stride_;
  Buffer<float> space_;
  Buffer<float> wrapped_;
  kernels::LaneSum weights_;
  kernels::LaneSum targets_;
  double gain_ = 0;
};

}  // namespace rankfold
