#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "exchange/engine.hpp"
#include "models/numbers.hpp"

namespace rankfold::bayes {

/// A vector and a bias: k + 1 numbers.
struct PointRef {
  float* vector;
  float* bias;
};

/// A (k + 1) × (k + 1) matrix in the layout that the kernels want.
class PointMap {
 public:
  /// From its columns, one after another.
  PointMap(std::span<const double> columns, std::size_t k);

  /// out += this · (vector, bias)
  void add_product(const float* vector, float bias, PointRef out) const;

  /// The leading k × k block, as a kernels::Square, and the last column.
  [[nodiscard]] const float* square() const { return columns_.vector(0); }
  [[nodiscard]] RowView last_column() const { return columns_.row(columns_.size() - 1); }

 private:
  FactorTable columns_;
  Buffer<float> last_row_;
};

/// The Gaussian prior of one side's rows, as a view of a part's numbers.
class RowPrior {
 public:
  static void declare(Numbers& numbers, Side side, std::size_t k) {
    numbers.declare(name_for(side, "weight_precision"), {0.8}, true);
    numbers.declare(name_for(side, "mean"), std::vector<double>(k + 1), true);
    numbers.declare(name_for(side, "precision_matrix"), std::vector<double>((k + 1) * (k + 1)),
                    true);
  }

  RowPrior(Numbers& numbers, Side side) : numbers_(numbers), side_(side), k_(mean().size() - 1) {}

  /// How much more precise the weights of who rated what are than the rows.
  [[nodiscard]] double& weight_precision() const {
    return numbers_.at(name_for(side_, "weight_precision"));
  }
  [[nodiscard]] std::span<double> mean() const { return numbers_[name_for(side_, "mean")]; }
  [[nodiscard]] std::span<double> precision() const {
    return numbers_[name_for(side_, "precision_matrix")];
  }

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
  Numbers& numbers_;
  Side side_;
  std::size_t k_;
};

}  // namespace rankfold::bayes
