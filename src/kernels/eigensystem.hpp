#pragma once

#include <span>
#include <vector>

#include "kernels/linear_map.hpp"

namespace rankfold::kernels {

struct Eigensystem {
  std::vector<double> values;  ///< Descending.
  LinearMap vectors;           ///< Column j belongs to value j.
};

/// Of the symmetric k × k matrix whose rows are `stride` apart in `matrix`, to float precision. The
/// values are NaN if the matrix is not finite.
///
/// Training needs two of these in a sweep, with the same bits on every node. LAPACK's would differ
/// between processors, and Eigen's, which has no run-time choice of instruction set, would take
/// longer than the rest of the sweep.
Eigensystem eigensystem_of(std::span<const double> matrix, std::size_t k, std::size_t stride);

}  // namespace rankfold::kernels
