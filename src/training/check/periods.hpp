#pragma once

// New ratings beside earlier periods of the same length. All is collective.

#include <vector>

#include "data/ratings.hpp"
#include "ingest/selection.hpp"

namespace rankfold {

/// What the ratings of one period are like.
struct PeriodFigures {
  double ratings = 0;
  double users = 0;
  double new_users = 0;
  PerSide<double> unknown;  ///< The share of the ratings whose user, or item, had none before.
  double value = 0;         ///< The mean rating, or the geometric mean of the counts' sizes.
};

/// Of `fresh`, whose own users and items are new where `is_new` says so.
PeriodFigures figures_of(const Communicator& comm, const Ratings& fresh,
                         const PerSide<std::vector<bool>>& is_new, bool are_counts);

/// Those of the latest periods of a `length` that have ratings, the latest first. Where the ratings
/// have no dates, those of random samples of `size` ratings.
std::vector<PeriodFigures> recent_figures(const Communicator& comm, const Ratings& known,
                                          double length, Count size, bool are_counts);

/// The whole days that most of the ratings span, in seconds, and the time in their middle. Both
/// are NaN if they have no times.
std::pair<double, double> span_and_middle(const Communicator& comm, const Ratings& ratings);

/// Whether their times are dates, and not positions.
bool are_dated(const RatingSummary& ratings);

inline constexpr double seconds_per_day = 86400;

}  // namespace rankfold
