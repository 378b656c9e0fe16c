#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// Ratings with more distinct values than this count as continuous.
inline constexpr std::size_t max_levels = 21;

/// The times of a set of ratings, in seconds since 1970.
struct TimeSummary {
  Count known = 0;  ///< The ratings that have one.
  double earliest = 0;
  double latest = 0;
  std::uint64_t fingerprint = 0;  ///< What they add to that of the ratings.

  /// The earliest and the latest but for a few that lie far from all others, such as a mistyped
  /// year.
  double start = 0;
  double present = 0;

  double per_second = 1;  ///< As in TimeGrid.

  /// They only number each user's own picks. Only training finds that out.
  bool are_positions = false;

  [[nodiscard]] bool are_ordered() const { return start < present; }

  /// Whether they also tell which of two users' picks came first.
  [[nodiscard]] bool is_clock() const { return are_ordered() && !are_positions; }
};

/// The features of one side.
struct FeatureSummary {
  Count count = 0;
  Count groups = 0;
  Count ids = 0;       ///< Of the table that they came from.
  Count values = 0;    ///< The ones that are not zero, over all ids.
  std::string schema;  ///< How the table's columns were taken; empty if there was no table.
};

/// The ratings that are left without those of bots.
struct BulkSummary {
  PerSide<Count> rows;  ///< Those that have any of them.
  Count ratings = 0;    ///< Zero if there are no bots.
  double mean = 0;
  double deviation = 0;
  std::vector<Count> level_counts{};
};

/// The statistics of a set of ratings, which every rank knows. They are all that a model is built
/// from, and do not depend on how the ratings were read or merged.
struct RatingSummary {
  PerSide<Count> rows;
  Count ratings = 0;
  double mean = 0;
  double deviation = 0;
  double lowest = 0;
  double highest = 0;
  std::vector<float> levels;  ///< The distinct values, ascending; empty if there are very many.
  std::vector<Count> level_counts;
  Count cancelled = 0;  ///< The values of zero or less: of counts, the pairs that were not liked.
  double mean_below_zero = 0;  ///< What the negative values add to the mean.
  TimeSummary times;
  BulkSummary bulk;  ///< Only training finds it.
  PerSide<FeatureSummary> features;
  PerSide<Count> unrated;  ///< The rows without ratings, such as those known only from features.

  /// The same for the same ids, ratings and times, whatever their order or file format.
  std::uint64_t fingerprint = 0;

  [[nodiscard]] std::uint64_t untimed_fingerprint() const {
    return fingerprint - times.fingerprint;
  }

  /// The mean of the values without their signs.
  [[nodiscard]] double mean_size() const { return mean - 2 * mean_below_zero; }

  [[nodiscard]] double rated(Side side) const {
    return static_cast<double>(rows[side] - unrated[side]);
  }

  [[nodiscard]] double mean_length(Side side) const {
    return static_cast<double>(ratings) / rated(side);
  }

  /// As if only the bulk had been rated. A model's defaults come from this.
  [[nodiscard]] RatingSummary of_bulk() const {
    RatingSummary result = *this;
    if (bulk.ratings == 0) return result;
    result.ratings = bulk.ratings;
    result.level_counts = bulk.level_counts;
    result.mean = bulk.mean;
    result.deviation = bulk.deviation;
    for (const Side side : both_sides) result.unrated[side] = rows[side] - bulk.rows[side];
    return result;
  }

  /// Even one of which no column was of use.
  [[nodiscard]] bool has_feature_table() const {
    return !features.users.schema.empty() || !features.items.schema.empty();
  }

  [[nodiscard]] bool has_times() const { return times.known > 0; }

  [[nodiscard]] bool is_ordinal() const {
    return levels.size() >= 2 && levels.size() <= max_levels;
  }
};

}  // namespace rankfold
