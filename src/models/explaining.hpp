#pragma once

#include <span>

#include "data/factors.hpp"

namespace rankfold {

/// One user's ratings and list, in one part.
struct ListedItems {
  RowView user;
  const FactorTable& rated;  ///< The user has rated its rows `rated_places` with `ratings`.
  std::span<const RowNumber> rated_places;
  std::span<const float> ratings;
  std::vector<double> times;  ///< Of the ratings, or none.
  const FactorTable& listed;  ///< The list is its rows `listed_places`.
  std::span<const RowNumber> listed_places;
};

/// Splits a user's scores among the items that the user has rated. It runs on many threads at once.
class Explainer {
 public:
  virtual ~Explainer() = default;

  /// Sets out[i · ratings + j] to what rating j adds to the score of listed item i.
  virtual void terms(const ListedItems& items, std::span<float> out) const = 0;
};

}  // namespace rankfold
