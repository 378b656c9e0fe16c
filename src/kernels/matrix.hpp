#pragma once

// Kernels over small dense matrices. The conventions of rows.hpp hold.

#include <cstddef>

#include "kernels/rows.hpp"

namespace rankfold::kernels {

/// A symmetric or upper triangular k × k matrix in padded(k) rows of padded(k) floats. Kernels use
/// the 16 × 16 blocks on and above the diagonal, and leave the others alone.
struct Square {
  float* values;
  std::size_t k;

  [[nodiscard]] std::size_t stride() const { return padded(k); }
  float& operator()(std::size_t i, std::size_t j) const { return values[i * stride() + j]; }
};

void clear(Square matrix);

/// matrix += source, which has the same layout.
void add_square(Square matrix, const float* source);

/// What add_gram() accumulates.
///
/// The blocks on the matrix's diagonal, lane_count() wide, are symmetric, so they are summed apart,
/// as wrapped diagonals: products of a vector with itself turned. With four lanes, x = (a, b, c, d)
/// has ten distinct products, which take three multiplications instead of four:
///
///     (aa, bb, cc, dd)    (ab, bc, cd, da)    (ac, bd, ca, db)
struct GramSums {
  Square matrix;     ///< Σ w_j v_j v_jᵀ, right of the diagonal blocks.
  float* wrapped;    ///< The diagonal blocks: wrapped_size() floats.
  float* projected;  ///< Σ t_j v_j
  float* weighted;   ///< Σ w_j v_j
};

inline std::size_t wrapped_size(std::size_t k) {
  return round_up(k, lane_count()) * (lane_count() / 2 + 1);
}

/// The floats of working space that add_gram() needs.
std::size_t gram_workspace(std::size_t k);

void add_gram(const Gathered& rows, Terms terms, const GramSums& sums, float* workspace);

/// Completes the matrix, by adding the wrapped diagonals to their blocks.
void unwrap_gram(const GramSums& sums);

/// Sets a cleared matrix to the products of k consecutive rows. Rows of zeros follow them, up to a
/// multiple of four.
void set_to_products(Square matrix, const float* rows, std::size_t stride);

/// matrix += a v vᵀ
void add_outer(Square matrix, float a, const float* v);

/// Overwrites A with the upper triangular U for which A = UᵀU, and stores each 1 / U_ii. False if A
/// is not positive definite in float.
bool cholesky(Square matrix, float* inverse_diagonal);

/// Solves Uᵀy = b, using up b.
void solve_lower(Square factor, const float* inverse_diagonal, float* b, float* y);

/// Solves U x = y.
void solve_upper(Square factor, const float* inverse_diagonal, const float* y, float* x);

/// multiply() works on tiles of this many left and right vectors.
inline constexpr std::size_t left_tile = 96;
inline constexpr std::size_t right_tile = 240;

/// out[i · right_tile + j] = Σ_f left[f · left_tile + i] · right[f · right_tile + j], for f < depth
/// and i < rows. Each result has the same bits wherever in the tiles its two vectors stand.
void multiply(const float* left, std::size_t rows, const float* right, std::size_t depth,
              float* out);

/// The first position in [from, right_tile) whose score is at least `threshold`, or right_tile.
std::size_t find_at_least(const float* scores, std::size_t from, float threshold);

}  // namespace rankfold::kernels
