#pragma once

#include "models/learning.hpp"
#include "models/listing.hpp"
#include "models/predicting.hpp"
#include "models/reporting.hpp"

namespace rankfold {

class Counting;
class FeaturePrior;

/// A way to factor ratings, with its options fixed. It holds no rows: those are in parts. Its
/// constructor declares their layout, and fills in what its bases ask for. As it stands, it scores
/// a pair by the dot product.
class Method : public Learning, public Predicting, public Listing, public Reporting {
 public:
  PartLayout layout;

  /// The layout's, unless they differ from part to part.
  [[nodiscard]] virtual std::vector<TableSpec> tables(std::size_t /*part*/) const {
    return layout.tables;
  }

  /// What it has learned about features, if it takes any.
  [[nodiscard]] virtual const FeaturePrior* feature_prior() const { return nullptr; }

  /// Itself, if it counts and fits nothing.
  [[nodiscard]] virtual const Counting* counting() const { return nullptr; }

  /// sweep(), after which a row without ratings that no features have placed is the average one.
  SweepLoss whole_sweep(Engine& engine, Part& part, Step step) const;

  void add_evidence(const Pair& pair, std::span<double> evidence) const override;
  [[nodiscard]] double loss(const Pair& pair, float rating) const override;
  void add_scores(const ScoreRun& run) const override;
  [[nodiscard]] ScoreShape score_shape() const override {
    return {ScoreShape::Rises::with_product};
  }

 protected:
  explicit Method(PartLayout declared) : layout(std::move(declared)) {}
};

}  // namespace rankfold
