#pragma once

#include <cmath>
#include <memory>

#include "kernels/matrix.hpp"
#include "models/explaining.hpp"
#include "models/numbers.hpp"

namespace rankfold {

/// One user against at most kernels::right_tile items, in one part.
struct ScoreRun {
  std::size_t part;
  std::size_t parts;
  const Numbers* numbers;
  const float* user_extras;
  const float* item_extras;  ///< Extra e of item j is at e · right_tile + j.
  float* products;           ///< u · v for each item; the model may overwrite them.
  float* scores;             ///< Two tiles that last from part to part. The result is the first.
  std::size_t count = kernels::right_tile;  ///< The items: a multiple of 16.
};

/// What a list can know of scores without computing them.
struct ScoreShape {
  enum class Rises {
    unknown,
    with_product,         ///< The item counts only by each part's u · v, and more is never worse.
    with_biased_product,  ///< The same for u · v + the item's bias.
  };

  Rises rises = Rises::unknown;
  float highest = INFINITY;  ///< No score is above it.
  bool has_ceilings = false;
};

/// One user, and the limits of all items, in one part.
struct PartLimits {
  const Numbers* numbers;
  const float* user_extras;
  const float* least_item_extras;
  const float* most_item_extras;
  float reach;  ///< No u · v + the item's bias is further from zero.
};

/// A rising line.
struct Ceiling {
  double at_zero = 0;
  double slope = 1;
};

/// How a model scores items for lists. Every member runs on many threads at once.
class Listing {
 public:
  virtual ~Listing() = default;

  /// Called for each part in turn; after the last, the scores order the items for the user.
  virtual void add_scores(const ScoreRun& run) const = 0;

  /// The more a model tells here, the fewer items its lists have to score.
  [[nodiscard]] virtual ScoreShape score_shape() const = 0;

  /// If that shape has them: lines that none of a user's scores is above, over the mean of all
  /// parts' u · v + the item's bias.
  [[nodiscard]] virtual std::vector<Ceiling> ceilings(std::span<const PartLimits> /*parts*/) const {
    return {};
  }

  /// For each factor, the sum of its squares over all items, if a part's numbers tell.
  [[nodiscard]] virtual std::vector<double> item_squares(const Numbers& /*numbers*/) const {
    return {};
  }

  /// How the scores of a part with these numbers come from a user's ratings, if the model
  /// can tell. They outlive it.
  [[nodiscard]] virtual std::unique_ptr<Explainer> explainer(const Numbers& /*numbers*/) const {
    return nullptr;
  }
};

}  // namespace rankfold
