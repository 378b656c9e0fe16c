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

  void initialise(Engine& engine, Part& part, std::uint32_t stage) const override;
  SweepLoss sweep(Engine& engine, Part& part, Step step) const override;
  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const override;
  [[nodiscard]] bool fits_users_from_their_items(const Numbers& numbers) const override;
  [[nodiscard]] std::string describe(const Numbers& numbers) const override;
  [[nodiscard]] std::unique_ptr<Explainer> explainer(const Numbers& numbers) const override;
  [[nodiscard]] std::vector<double> item_squares(const Numbers& numbers) const override;
  [[nodiscard]] const FeaturePrior* feature_prior() const override { return &features_; }

  /// Σ v vᵀ over one side, through which all unobserved pairs enter. A part has none before its
  /// first sweep, and in format version 1.
  struct Gram {
    std::vector<double> diagonal{};  ///< Where the rows have been turned to its axes;
    std::vector<double> square{};    ///< otherwise all of it.

    /// The square as the kernels take it; empty if there is none.
    [[nodiscard]] FactorTable as_table(std::size_t k) const;
  };

 private:
  [[nodiscard]] bool has_weights() const { return options_.confidence_exponent != 0; }

  static Gram item_gram(const Numbers& numbers);

  /// What each row of `side` minimises, without the Gram matrix of the other side.
  [[nodiscard]] LeastSquaresProblem problem_of(Side side, const Numbers& numbers) const;

  [[nodiscard]] double lambda_for(double structure) const;
  void take_stock(Engine& engine, Part& part) const;
  void weigh_rows(const Engine& engine, Side side, Part& part, bool also_unrated) const;
  double mean_confidence(Engine& engine, Part& part) const;
  void count_picks(Engine& engine, Part& part) const;
  Gram gram_of(const Engine& engine, Side side, Part& part, bool may_turn) const;
  RowLoss solve(Engine& engine, Side side, Part& part, const Gram& gram,
                std::optional<std::uint32_t> sweep) const;

  ImplicitOptions options_;
  std::size_t k_;
  double alpha_;
  double mean_value_;
  double pairs_;
  /// With popularity weights, the column of a row's share of each pair's.
  std::size_t weight_column_ = 0;
  PerSide<double> mean_length_;
  PerSide<Count> unrated_;
  Decay decay_;
  FeaturePrior features_;
};

}  // namespace rankfold
