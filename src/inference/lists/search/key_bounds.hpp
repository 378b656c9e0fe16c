#pragma once

// How high an item's key can be, given one product of the query with it. That is the last part's
// product, unless the scoring has ceilings. Then it is the mean over all parts, with the biases.

#include "inference/lists/search/item_scorer.hpp"

namespace rankfold {

/// For one query and the product p, a key is at most p + boost · |p|, or else below all ceilings.
struct KeyBound {
  double boost = 0;
  std::vector<Ceiling> ceilings{};

  /// For a product within `error` of p.
  [[nodiscard]] double at(double p, double error) const {
    if (ceilings.empty()) return p + boost * std::abs(p) + (1 + boost) * error;
    double least = INFINITY;
    for (const Ceiling& line : ceilings)
      least = std::min(least, line.at_zero + line.slope * (p + error));
    return least;
  }

  /// Products strictly between these have keys below `worst`.
  [[nodiscard]] std::pair<double, double> below(double worst) const;
};

/// Whether the product is the mean over all parts.
inline bool goes_by_mean_product(const Scoring& scoring) {
  return !scoring.blend && !scoring.goes_by_product() && scoring.ceilings;
}

/// Vectors whose product is that mean: each row's in all parts, with its bias or a one after each.
FactorTable joined_items(const PartRows& items);
void join_query(const PartRows& queries, std::size_t query, float* out);

/// Makes the bounds for some items.
class KeyBounds {
 public:
  KeyBounds(const Scoring& scoring, const PartRows& items);

  [[nodiscard]] KeyBound of(const Search& search, std::size_t query, ItemScorer& scorer) const;

 private:
  /// What all items have in common in one part.
  struct Extremes {
    double longest = 0;  ///< Of a vector with its bias.
    std::vector<float> least_extras;
    std::vector<float> most_extras;
  };

  /// No item's product with the query, plus its bias, is further from zero.
  [[nodiscard]] float reach(const Search& search, std::size_t query, std::size_t part) const;

  std::vector<Extremes> parts_;  ///< As far as they are needed.
};

}  // namespace rankfold
