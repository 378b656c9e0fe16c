#pragma once

// ALS for clicks and counts (Hu, Koren and Volinsky 2008). Every pair counts. One with a positive
// value has target 1 and a high confidence, and every other has target 0 and confidence 1.

#include "models/common/feature_prior.hpp"
#include "models/common/least_squares.hpp"
#include "models/implicit/implicit_options.hpp"

namespace rankfold {

class Implicit final : public Method {
 public:
  Implicit(const ImplicitOptions& options, const RatingSummary& data);

  [[nodiscard]] std::vector<TableSpec> tables(std::size_t part) const override;
  void initialise(Engine& engine, Part& part, std::uint32_t stage) const override;
  SweepLoss sweep(Engine& engine, Part& part, Step step) const override;
  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const override;
  [[nodiscard]] bool fits_users_from_their_items(std::span<const double> shared) const override;
  [[nodiscard]] std::string describe(std::span<const double> shared) const override;

  [[nodiscard]] std::unique_ptr<Explainer> explainer(std::span<const double> shared) const override;
  void add_evidence(const Pair& pair, std::span<double> evidence) const override;
  [[nodiscard]] double loss(const Pair& pair, float value) const override;
  void add_scores(const ScoreRun& run) const override;
  [[nodiscard]] ScoreShape score_shape() const override {
    return {ScoreShape::Rises::with_product};
  }
  [[nodiscard]] std::vector<std::string> extra_names(Side side,
                                                     std::span<const double> shared) const override;

  /// A row has no bias. With popularity weights, it has its own share of each pair's.
  enum Extra : std::size_t { no_bias, weight_extra };

  /// A part's shared numbers: what scales the confidences to their mean, λ, those of the features,
  /// and then the items' Gram matrix, whole or, where it is diagonal, as that diagonal. Format
  /// version 1 has none.
  enum Shared : std::size_t { confidence_unit, used_lambda, feature_numbers };

  [[nodiscard]] std::span<const double> item_gram(std::span<const double> shared) const {
    return shared.subspan(features_.numbers_end());
  }

  [[nodiscard]] const FeaturePrior* feature_prior() const override { return &features_; }

  /// What each row of `side` minimises, without the Gram matrix of the other side.
  [[nodiscard]] LeastSquaresProblem problem_of(Side side, std::span<const double> shared) const;

 private:
  [[nodiscard]] bool has_weights() const { return options_.confidence_exponent != 0; }
  [[nodiscard]] RowShape shape() const { return {k_, has_weights() ? weight_extra + 1 : 1}; }

  [[nodiscard]] double lambda_for(double structure) const;
  void weigh_rows(const Engine& engine, Side side, Part& part, bool also_unrated) const;
  double mean_confidence(Engine& engine, Part& part) const;
  std::vector<double> gram_of(const Engine& engine, Side side, Part& part, bool may_turn) const;
  void keep_item_gram(Part& part, std::span<const double> gram) const;
  RowLoss solve(Engine& engine, Side side, Part& part, std::span<const double> gram,
                std::optional<std::uint32_t> sweep) const;

  ImplicitOptions options_;
  std::size_t k_;
  double alpha_;
  double mean_value_;
  PerSide<double> mean_length_;
  PerSide<Count> unrated_;
  Decay decay_;
  FeaturePrior features_;
};

}  // namespace rankfold
