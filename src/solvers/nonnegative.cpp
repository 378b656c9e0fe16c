#include "solvers/nonnegative.hpp"

#include <Eigen/Cholesky>
#include <cmath>

namespace rankfold {

bool NonnegativeSolver::solve_on_support(kernels::Square a, const float* b) {
  support_.clear();
  for (std::size_t i = 0; i < a.k; ++i) {
    if (is_free_[i]) support_.push_back(i);
  }
  const auto size = static_cast<Eigen::Index>(support_.size());
  matrix_.resize(a.k * a.k);
  solution_.resize(a.k);
  Eigen::Map<Eigen::MatrixXd> lower(matrix_.data(), size, size);
  Eigen::Map<Eigen::VectorXd> x(solution_.data(), size);
  for (Eigen::Index i = 0; i < size; ++i) {
    x[i] = b[support_[i]];
    for (Eigen::Index j = i; j < size; ++j) lower(j, i) = a(support_[i], support_[j]);
  }
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(lower);
  if (factor.info() != Eigen::Success) return false;
  factor.solveInPlace(x);
  return true;
}

std::optional<double> NonnegativeSolver::solve(kernels::Square a, const float* b, float* u) {
  is_free_.resize(a.k);
  for (std::size_t i = 0; i < a.k; ++i) is_free_[i] = u[i] > 0;

  std::size_t fewest_wrong = a.k + 1;
  int tries = 0;
  for (std::size_t round = 0; round < 100 * a.k; ++round) {
    if (!solve_on_support(a, b)) break;
    // Optimal when no free variable is negative and no bound one has a negative gradient.
    wrong_.clear();
    for (std::size_t i = 0, place = 0; i < a.k; ++i) {
      if (is_free_[i]) {
        if (solution_[place++] < 0) wrong_.push_back(i);
        continue;
      }
      double gradient = -b[i];
      for (std::size_t j = 0; j < support_.size(); ++j) {
        gradient += a(std::min(i, support_[j]), std::max(i, support_[j])) * solution_[j];
      }
      if (gradient < -1e-9 * std::abs(b[i])) wrong_.push_back(i);
    }
    if (wrong_.empty()) {
      std::fill_n(u, a.k, 0);
      double gain = 0;
      for (std::size_t j = 0; j < support_.size(); ++j) {
        u[support_[j]] = static_cast<float>(solution_[j]);
        gain += solution_[j] * b[support_[j]];
      }
      return gain;
    }
    // Swapping all wrong variables is fast but can cycle; swapping only the last cannot.
    tries = wrong_.size() < fewest_wrong ? 0 : tries + 1;
    fewest_wrong = std::min(fewest_wrong, wrong_.size());
    if (tries > 3) wrong_.erase(wrong_.begin(), wrong_.end() - 1);
    for (const std::size_t i : wrong_) is_free_[i].flip();
  }
  return std::nullopt;
}

}  // namespace rankfold
