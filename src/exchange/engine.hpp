#pragma once

#include <functional>
#include <vector>

#include "exchange/half_sweep.hpp"

namespace rankfold {

/// Sums over all rows x of a factor, where x is the vector followed by the first extra.
struct Moments {
  std::vector<double> sums;      ///< Σ x
  std::vector<double> products;  ///< Σ x xᵀ, (k + 1) × (k + 1)
};

/// What a model can do with the training ratings. It hides the ranks: every result is the same on
/// any number of them. Every member that sums or sweeps is collective.
class Engine {
 public:
  Engine(const Communicator& comm, PerSide<const RatingMatrix*> ratings, PerSide<Partition> rows,
         Count budget);

  [[nodiscard]] Count rows(Side side) const { return rows_[side].total(); }
  [[nodiscard]] Count ratings() const { return rating_count_; }

  /// How many ratings are above `cut`.
  [[nodiscard]] Count ratings_above(float cut) const;

  /// A factor of zeros.
  [[nodiscard]] Factors make_factors(Side side, RowShape shape) const {
    return {shape, rows_[side], comm_.rank()};
  }

  /// Updates each row of `own`, which belongs to `side`, from its ratings and the rows of `fixed`.
  /// Rows without ratings stay as they are.
  RowLoss half_sweep(Side side, const Factors& fixed, Factors& own, const SolverFactory& solvers) {
    return sweeper_.run(*ratings_[side], fixed, own, solvers);
  }

  /// The same over other ratings, such as those for validation.
  RowLoss half_sweep(const RatingMatrix& ratings, const Factors& fixed, Factors& own,
                     const SolverFactory& solvers) {
    return sweeper_.run(ratings, fixed, own, solvers);
  }

  struct OwnRow {
    RowNumber number;
    std::size_t local;
    Count ratings;
    int thread;
  };

  /// Calls `visit` for each row that this rank owns, on all threads. Not collective.
  void for_each_row(Side side, const std::function<void(const OwnRow&)>& visit) const;

  [[nodiscard]] Moments moments(const Factors& factors) const;

  /// Σ a ⊙ b over all rows, for each of the k + 1 columns that Moments covers.
  [[nodiscard]] std::vector<double> column_products(const Factors& a, const Factors& b) const;

  [[nodiscard]] double exchange_seconds() const { return sweeper_.exchange_seconds(); }

 private:
  Communicator comm_;
  PerSide<const RatingMatrix*> ratings_;
  PerSide<Partition> rows_;
  Count rating_count_;
  HalfSweeper sweeper_;
};

}  // namespace rankfold
