#pragma once

// What variational ALS learns besides its rows. Each array has a number for every factor, and then
// one for the bias.

#include <span>
#include <vector>

#include "data/row_lengths.hpp"
#include "exchange/moments.hpp"

namespace rankfold::als {

/// A view of a part's shared numbers.
class Beliefs {
 public:
  static std::size_t size(std::size_t k) {
    return first_array + both_sides.size() * array_count * (k + 1);
  }

  Beliefs(std::span<double> numbers, std::size_t k) : numbers_(numbers), length_(k + 1) {}

  /// Those of earlier models that this one started from included.
  [[nodiscard]] double& sweeps_done() const { return numbers_[sweeps_slot]; }

  /// τ, of a standardised rating around its score.
  [[nodiscard]] double& noise_precision() const { return numbers_[noise_slot]; }

  /// λ and μ of the rows' prior.
  [[nodiscard]] std::span<double> precision(Side side) const {
    return array(side, precision_array);
  }
  [[nodiscard]] std::span<double> mean(Side side) const { return array(side, mean_array); }

  /// Means over the ratings: of the variance of their rows, and of those rows' squares.
  [[nodiscard]] std::span<double> variance(Side side) const { return array(side, variance_array); }
  [[nodiscard]] std::span<double> square(Side side) const { return array(side, square_array); }

 private:
  enum Slot : std::size_t { sweeps_slot, noise_slot, first_array };
  enum Array : std::size_t {
    precision_array,
    mean_array,
    variance_array,
    square_array,
    array_count
  };

  [[nodiscard]] std::span<double> array(Side side, Array which) const {
    return numbers_.subspan(
        first_array + (static_cast<std::size_t>(side) * array_count + which) * length_, length_);
  }

  std::span<double> numbers_;
  std::size_t length_;
};

/// How the rows of one side lie around their prior means, their own variances included.
struct Scatter {
  std::vector<double> matrix;  ///< The mean over the rows: (k + 1) × (k + 1).
  double rows = 0;
  std::vector<double> log_variances;  ///< Summed over the rows.

  [[nodiscard]] double diagonal(std::size_t d) const {
    return matrix[d * (log_variances.size() + 1)];
  }
};

/// After a half-sweep, sets the mean and the variance of `side`. `deviations` are the moments of
/// its rows less their shifts. A row with n ratings has the variances 1 / (λ + τ n c), where c is
/// the `curvature` that a rating adds on average.
Scatter take_stock(const Beliefs& beliefs, Side side, const Moments& deviations,
                   const RowLengths& lengths, std::span<const double> curvature);

/// For each side, a k × k matrix T by rows. The vectors x T give the same scores as before.
using Rotation = PerSide<std::vector<double>>;

/// Finds the basis in which both sides' factors are uncorrelated, equally large, and in descending
/// order. It restates `beliefs` in that basis, with the precisions that fit the scatters.
///
/// A prior for each factor can shrink only what lies along a factor. Without this, a pattern that
/// is spread thinly over many of them would be shrunk away, and more so the more factors there are.
Rotation decorrelate(const Beliefs& beliefs, const PerSide<Scatter>& scatters);

}  // namespace rankfold::als
