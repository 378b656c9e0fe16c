#pragma once

#include "models/bayes/design.hpp"
#include "models/bayes/row_prior.hpp"
#include "models/bayes/thresholds.hpp"
#include "solvers/normal_equations.hpp"

namespace rankfold::bayes {

/// What the rows of one half-sweep are conditioned on, besides their neighbours.
struct Conditions {
  const Design& design;
  Side side;
  Step step;
  float rating_precision;  ///< Times the user's and the item's own.
  PointMap prior_precision;
  FactorTable prior_mean;  ///< One row.
  const Factors* shifts;   ///< Of the prior mean, for each row; null for none.
};

/// The Gibbs step of one row: its thresholds, its hidden scores, its vector and bias, and then its
/// precision. An object is working space for one thread.
class RowSampler {
 public:
  explicit RowSampler(const Conditions& given)
      : given_(given), design_(given.design), equations_(design_.k) {}

  /// The data loss is the row's squared residuals, each times its user's and item's precision.
  RowLoss operator()(const Row& row);

 private:
  void load(const Row& row);
  void draw_hidden_scores(const Row& row, Random& random);
  bool draw_row(const Row& row, Random& random);
  double weighted_squares(const Row& row);

  const Conditions& given_;
  const Design& design_;
  NormalEquations equations_;
  ThresholdSampler thresholds_;

  // For each rating of the row.
  Buffer<float> targets_;  ///< The standardised or hidden rating, less the neighbour's bias.
  Buffer<float> weights_;  ///< The neighbour's precision.
  Buffer<float> scores_;
  Buffer<float> roots_;
  Buffer<std::uint8_t> levels_;

  // For each rating of a block.
  Buffer<float> first_{block_length};
  Buffer<float> second_{block_length};
  Buffer<float> draws_{block_length};
};

}  // namespace rankfold::bayes
