#pragma once

// Sums over all rows of a factor that do not depend on the ranks. They are collective.

#include "comm/communicator.hpp"
#include "data/factors.hpp"

namespace rankfold {

/// Sums over all rows x of a factor, where x is the vector followed by the first extra.
struct Moments {
  std::vector<double> sums;      ///< Σ x
  std::vector<double> products;  ///< Σ x xᵀ, (k + 1) × (k + 1)
};

Moments moments_of(const Communicator& comm, const Factors& factors);

/// Σ a ⊙ b over all rows, for each of the k + 1 columns that Moments covers.
std::vector<double> column_products_of(const Communicator& comm, const Factors& a,
                                       const Factors& b);

}  // namespace rankfold
