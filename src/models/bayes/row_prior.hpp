#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "exchange/engine.hpp"

namespace rankfold::bayes {

/// A vector and a bias: k + 1 numbers.
struct Point {
  float* vector;
  float* bias;
};

/// A (k + 1) × (k + 1) matrix in the layout that the kernels want.
class PointMap {
 public:
  /// From its columns, one after another.
  PointMap(std::span<const double> columns, std::size_t k);

  /// out += this · (vector, bias)
  void add_product(const float* vector, float bias, Point out) const;

  /// The leading k × k block, as a kernels::Square, and the last column.
  [[nodiscard]] const float* square() const { return columns_.vector(0); }
  [[nodiscard]] RowView last_column() const { return columns_.row(columns_.size() - 1); }

 private:
  FactorTable columns_;
  Buffer<float> last_row_;
};

/// The Gaussian prior of one side's rows, as a view of a part's shared numbers.
class RowPrior {
 public:
  static std::size_t size(std::size_t k) { return 1 + (k + 1) * (k + 2); }

  RowPrior(std::span<double> numbers, std::size_t k) : k_(k), numbers_(numbers.first(size(k))) {}

  /// How much more precise the weights of who rated what are than the rows.
  [[nodiscard]] double& weight_precision() const { return numbers_[0]; }
  [[nodiscard]] std::span<double> mean() const { return numbers_.subspan(1, k_ + 1); }
  [[nodiscard]] std::span<double> precision() const { return numbers_.subspan(k_ + 2); }

  /// What a draw is conditioned on.
  struct Evidence {
    Moments rows;  ///< Less the part that who rated what explains.
    Count row_count;
    Moments weights;  ///< Of who rated what; ignored if there are none.
    Count weight_count;
  };

  /// Draws the mean and precision from their Normal–Wishart posterior, and then the weights'
  /// precision. Without a bias, the last coordinate is left out.
  void draw(const Evidence& evidence, bool has_bias, Random random) const;

  /// Sets the mean and the precision to those of `rows`, with `variance` added to each factor.
  void fit(const Moments& rows, double variance, bool has_bias) const;

  /// Turns standard normal draws into draws with this precision.
  [[nodiscard]] PointMap noise_map(bool has_bias) const;

 private:
  std::size_t k_;
  std::span<double> numbers_;
};

}  // namespace rankfold::bayes
