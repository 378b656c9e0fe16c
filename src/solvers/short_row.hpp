#pragma once

#include "core/buffer.hpp"
#include "kernels/row_diagonal.hpp"
#include "solvers/point.hpp"
#include "solvers/wire.hpp"

namespace rankfold {

/// The exact solution for a row with n ratings and many more factors, from an n × n system.
///
/// Let D be the diagonal of the row's charges, and x₀ the point that they alone would choose. With
/// the rows z_j = √w_j (v_j, 1) D^−½ of Z, and the errors e_j = t_j / √w_j − √w_j s_j at x₀:
///
///     (I + Z Zᵀ) a = e        x = x₀ + D^−½ Zᵀa
///
/// Its sums are the neighbours and terms themselves, each in the place of its rating, and they take
/// less room than a Gram matrix would. An object is working space for one thread.
class ShortRow {
 public:
  /// Up to this many ratings, it is the faster way.
  static constexpr std::size_t longest(std::size_t k) { return std::min<std::size_t>(k / 2, 960); }

  explicit ShortRow(std::size_t k) : k_(k), inverse_roots_(k), start_(k), point_(k) {}

  /// Makes room for a row. The places that add() does not fill hold anything.
  void resize(std::size_t ratings);

  /// Takes the ratings from position `first` on.
  void add(std::size_t first, const kernels::Gathered& rows, kernels::Terms terms);

  /// Lists the places that have been filled, which are the first.
  void list(const Wire& wire);

  /// Sets the vector and any bias, and returns the objective there, or NaN.
  double solve(const kernels::RowDiagonal& charges, float* vector, float* bias);

 private:
  enum Array : std::size_t { weights, targets, constants, roots, errors, inverses, halfway, count };

  [[nodiscard]] float* array(Array which) { return arrays_.data() + which * width_; }
  [[nodiscard]] float* neighbour(std::size_t j) { return neighbours_.data() + j * stride_; }

  [[nodiscard]] kernels::Gathered all();

  void fill_matrix(float bias_scale);

  std::size_t k_;
  std::size_t stride_ = kernels::padded(k_);
  std::size_t size_ = 0;
  std::size_t width_ = 0;
  std::uint32_t filled_ = 0;
  Buffer<float> neighbours_;
  Buffer<float> arrays_;
  Buffer<float> matrix_;
  Point inverse_roots_;
  Point start_;
  Point point_;
};

}  // namespace rankfold
