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
  Count known = 0;  ///< The ratings that have one. Zero if no times are kept.
  double earliest = 0;
  double latest = 0;
  std::uint64_t fingerprint = 0;  ///< What they add to that of the ratings.

  /// The earliest and the latest but for a few that lie far from all others, such as a mistyped
  /// year.
  double start = 0;
  double present = 0;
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
  Count missing = 0;           ///< Lines that were skipped for lack of a rating or an id.
  Count comments = 0;
  Count bad_lines = 0;      ///< Those that were skipped.
  Count cancelled = 0;      ///< Pairs that were left out because their counts came to zero or less.
  bool has_values = true;   ///< False if the input had only users and items.
  std::string count_name;   ///< That of the values' column, if it is a name for counts.
  bool are_counts = false;  ///< They have such a name, and the user did not choose the column.
  bool has_stated_scale = false;  ///< The user has said which values are ratings.

  TimeSummary times;
  BulkSummary bulk;  ///< Only training finds it.
  PerSide<FeatureSummary> features;
  PerSide<Count> unrated;  ///< The rows that are known only from their features.

  PerSide<std::string>
      id_types;  ///< As Model::id_types() has them. Only a model's record keeps them.

  /// The same for the same ids, ratings and kept times, whatever their order or file format.
  std::uint64_t fingerprint = 0;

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

  void set_times(const TimeSummary& others) {
    fingerprint += others.fingerprint - times.fingerprint;
    times = others;
  }

  [[nodiscard]] bool is_ordinal() const {
    return levels.size() >= 2 && levels.size() <= max_levels;
  }
};

}  // namespace rankfold
