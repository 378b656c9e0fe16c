#pragma once

// Sums over all rows of a factor that do not depend on the ranks. They are collective.

#include "comm/communicator.hpp"
#include "data/factors.hpp"

namespace rankfold {

/// Sums over all rows x of a factor, where x is the vector followed by the first extra.
struct Moments {
  std::vector<double> sums;      ///< Σ x
  std::vector<double> products;  ///< Σ x xᵀ, (k + 1) × (k + 1)
  double rows = 0;               ///< Σ 1
};

/// Each row counts as often as the one extra of its row in `weights` says, or else once.
Moments moments_of(const Communicator& comm, const Factors& factors, const Factors* weights);

/// Σ a ⊙ b over all rows, or Σ a without `b`.
struct ColumnProduct {
  const Factors* a;
  const Factors* b = nullptr;
  const Factors* weights = nullptr;
};

/// For one product after the other: each of the k + 1 columns that Moments covers, and then Σ 1.
std::vector<double> column_products_of(const Communicator& comm,
                                       std::span<const ColumnProduct> products);

/// The memory that moments_of() takes on so many threads.
double moments_bytes(std::size_t k, int threads);

}  // namespace rankfold
