#pragma once

#include "models/common/rating_scale.hpp"
#include "models/common/rows.hpp"

namespace rankfold {

/// All but the learning of a model that predicts
///
///     offset + unit · (the user's bias + the item's bias + u · v)
///
/// within the range of the training ratings. A row is k factors, its bias, and any further
/// extras.
class DotProductMethod : public Method {
 public:
  void add_evidence(const Pair& pair, std::span<double> evidence) const override;
  void add_scores(const ScoreRun& run) const override;
  [[nodiscard]] ScoreShape score_shape() const override {
    return {ScoreShape::Rises::with_biased_product};
  }

 protected:
  /// The offset is the mean rating if users have a bias, and otherwise zero.
  DotProductMethod(std::size_t factors, PerSide<bool> biases, const RatingSummary& data);

  /// Before it is turned into a rating.
  [[nodiscard]] virtual double score(const Pair& pair) const { return score_of(pair, k); }

  std::size_t k;
  PerSide<bool> has_bias;
  RatingScale scale;
};

}  // namespace rankfold
