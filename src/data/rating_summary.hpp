#pragma once

#include <cstdint>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// Ratings with more distinct values than this count as continuous.
inline constexpr std::size_t max_levels = 21;

/// What every rank knows about a set of ratings.
struct RatingSummary {
  PerSide<Count> rows;
  Count ratings = 0;
  double mean = 0;
  double deviation = 0;
  double lowest = 0;
  double highest = 0;
  std::vector<float> levels;  ///< The distinct values, ascending; empty if there are very many.
  std::vector<Count> level_counts;

  Count repeats = 0;           ///< Lines that named a pair again.
  bool repeats_added = false;  ///< Their values were added up; otherwise the last one stands.
  Count missing = 0;           ///< Lines that were skipped for lack of a rating.
  bool has_values = true;      ///< False if the input had only users and items.

  /// The same for the same ids and ratings, whatever their order or file format.
  std::uint64_t fingerprint = 0;

  [[nodiscard]] bool is_ordinal() const {
    return levels.size() >= 2 && levels.size() <= max_levels;
  }
};

}  // namespace rankfold
