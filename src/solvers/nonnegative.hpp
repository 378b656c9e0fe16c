#pragma once

#include <optional>
#include <vector>

#include "kernels/matrix.hpp"

namespace rankfold {

/// Minimises uᵀA u − 2 bᵀu over u ≥ 0, exactly, by block principal pivoting (Júdice and Pires 1994)
/// in double precision. An object is working space for one thread.
class NonnegativeSolver {
 public:
  /// Starts from the support of `u`, and returns bᵀu; nothing if A is not positive definite.
  std::optional<double> solve(kernels::Square a, const float* b, float* u);

 private:
  bool solve_on_support(kernels::Square a, const float* b);

  std::vector<bool> is_free_;
  std::vector<std::size_t> support_;
  std::vector<std::size_t> wrong_;
  std::vector<double> matrix_;
  std::vector<double> solution_;  ///< On the support.
};

}  // namespace rankfold
