#pragma once

// What variational ALS learns besides its rows. Each array has a number for every factor, and then
// one for the bias.

#include <span>
#include <vector>

#include "data/row_lengths.hpp"
#include "exchange/moments.hpp"
#include "models/numbers.hpp"

namespace rankfold::als {

/// A view of a part's numbers.
class Beliefs {
 public:
  static constexpr std::string_view sweeps_name = "sweeps_done";

  /// They start with these precisions, of the noise and of each side's rows.
  static void declare(Numbers& numbers, double noise, const std::vector<double>& precisions) {
    numbers.declare(sweeps_name, {0}, true);
    numbers.declare("noise_precision", {noise}, true);
    for (const Side side : both_sides) {
      numbers.declare(name_for(side, "precision"), precisions, true);
      for (const char* name : {"mean", "variance", "square"})
        numbers.declare(name_for(side, name), std::vector<double>(precisions.size()), true);
    }
  }

  /// Those of the first factors alone.
  static Numbers narrowed(Numbers all, std::size_t factors);

  /// Puts such numbers back among `all`, whose other factors are multiplied by `rest` on both
  /// sides.
  static void widen(const Numbers& few, double rest, Numbers& all);

  explicit Beliefs(Numbers& numbers) : numbers_(numbers) {}

  /// Those of earlier models that this one started from included.
  [[nodiscard]] double& sweeps_done() const { return numbers_.at(sweeps_name); }

  /// τ, of a standardised rating around its score.
  [[nodiscard]] double& noise_precision() const { return numbers_.at("noise_precision"); }

  /// λ and μ of the rows' prior.
  [[nodiscard]] std::span<double> precision(Side side) const { return of(side, "precision"); }
  [[nodiscard]] std::span<double> mean(Side side) const { return of(side, "mean"); }

  /// Means over the ratings: of the variance of their rows, and of those rows' squares.
  [[nodiscard]] std::span<double> variance(Side side) const { return of(side, "variance"); }
  [[nodiscard]] std::span<double> square(Side side) const { return of(side, "square"); }

 private:
  [[nodiscard]] std::span<double> of(Side side, std::string_view name) const {
    return numbers_[name_for(side, name)];
  }

  Numbers& numbers_;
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
