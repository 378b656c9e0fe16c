#pragma once

// 95% intervals, with users as the sampling unit. docs/lists.md has the method.

#include <span>

#include "core/exact_sum.hpp"
#include "rankfold/report.hpp"

namespace rankfold {

/// The users' values, by the sums of their first four powers.
struct PowerSums {
  static constexpr std::size_t width = 4;

  /// Adds a user's value to `width` sums.
  static void add(double value, ExactSum* sums);

  double users;
  std::span<const double> sums;
};

struct Interval {
  double low;
  double high;

  /// A list of both ends, or nothing if they are unknown.
  [[nodiscard]] Report report() const;
};

/// For the mean of values from 0 to 1,
Interval interval_of_measure(const PowerSums& values);

/// and for that of their differences.
Interval interval_of_lead(const PowerSums& differences);

/// For an `estimate` without bounds. A user's value is the change that leaving that user out would
/// make, negated, in this `unit` and times the number of the others. Unknown for a single user.
Interval jackknife_interval(double estimate, const PowerSums& influences, double unit);

/// By how much a model is better than the baseline that it is measured `over`.
Report report_lead(std::string_view over, double lead, Interval interval, bool is_the_same);

}  // namespace rankfold
