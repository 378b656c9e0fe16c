#pragma once

#include <memory>
#include <vector>

#include "models/explaining.hpp"

namespace rankfold {

/// A user's vector as the u that solves (G + ridge · I + Σ w_j v_j v_jᵀ) u = Σ t_j v_j, over the
/// items j that the user has rated.
struct RowSystem {
  const FactorTable* gram = nullptr;  ///< G is this, by rows, if there is one,
  std::span<const float> diagonal{};  ///< plus any such diagonal matrix.
  float ridge = 0;
  std::vector<float> weights;
  std::vector<float> targets;
};

/// Explainer::terms() for such a user: t_j (A⁻¹ v_i) · v_j, where A is the system's matrix.
void terms_of_system(const RowSystem& system, const ListedItems& items, std::span<float> out);

/// For a model whose scores are no sum over ratings. It explains them by a ridge regression of the
/// user's ratings, less their `mean` over all users, on the items' vectors.
std::unique_ptr<Explainer> ridge_explainer(double mean);

}  // namespace rankfold
