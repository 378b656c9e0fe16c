#pragma once

// The steps of a least-squares solver that involve no rating. The conventions of rows.hpp hold.

#include <cstddef>

namespace rankfold::kernels {

/// What a row x is charged besides its ratings:
///
///     Σ W_d (x_d − centre_d)² + S_d x_d²       W = ridge + weight,  S = spread + n · doubt
///
/// So its system has the diagonal D = W + S, and P = W + spread + n · curvature estimates the whole
/// system's.
struct RowDiagonal {
  const float* weight;
  const float* spread;
  const float* doubt;
  const float* curvature;
  const float* centre;
  float ridge;
  float n;
  std::size_t size;  ///< A multiple of 16.
};

/// Σ W (x − centre)²
float penalty_at(const RowDiagonal& row, const float* x);

/// Adds the charge's pull on x to `residual`, and returns the charge.
float add_pull(const RowDiagonal& row, const float* x, float* residual);

struct Direction {
  float size;       ///< rᵀz
  float curvature;  ///< pᵀD p
};

/// p = z + (rᵀz / previous_size) p, where z = r / P.
Direction next_direction(const RowDiagonal& row, const float* r, float previous_size, float* p);

/// r += step · (sum − D p)
void move_residual(const RowDiagonal& row, float step, const float* sum, const float* p, float* r);

/// Stores D and W ⊙ centre, and returns Σ W centre².
float spell_out(const RowDiagonal& row, float* diagonal, float* pull);

/// x = 1 / √x
void invert_roots(float* x, std::size_t size);

/// y = a · x ⊙ factors, where y may be x.
void scale_by(float a, const float* x, const float* factors, float* y, std::size_t size);

}  // namespace rankfold::kernels
