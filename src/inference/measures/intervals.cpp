#include "inference/measures/intervals.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace rankfold {
namespace {

/// The lower (−1) or upper (+1) `end` for the mean. A small sample often lacks the rare users who
/// would move its mean most, so one more joins it, with the value `extreme`. The end is then a
/// quantile of the Bayesian bootstrap, by its first three cumulants. For zeros and ones, that is
/// close to Clopper and Pearson's.
double end_of(const PowerSums& values, double extreme, double end) {
  constexpr double normal = 1.959964;
  const double users = values.users + 1;
  const double mean = (values.sums[0] + extreme) / users;
  const double square = (values.sums[1] + extreme * extreme) / users;
  const double cube = (values.sums[2] + extreme * extreme * extreme) / users;
  const double variance = square - mean * mean;
  if (variance <= 1e-12 * square) return mean;
  const double skew = (cube - 3 * mean * square + 2 * mean * mean * mean) / variance;
  const double student = quantile(boost::math::students_t(values.users), 0.975);
  return mean + end * student * std::sqrt(variance / (users + 1)) +
         skew / (users + 2) * (normal * normal - 1) / 3;
}

/// For values from `least` to 1.
Interval bounded_interval(const PowerSums& values, double least) {
  // The size of the larger values. Where there are hardly any, it is that of the largest possible.
  const double large = std::sqrt((values.sums[3] + 0.1) / (values.sums[1] + 0.1));
  const double mean = values.sums[0] / values.users;
  return {std::clamp(end_of(values, least * large, -1), least, std::max(least, mean)),
          std::clamp(end_of(values, large, 1), std::min(mean, 1.0), 1.0)};
}

}  // namespace

void PowerSums::add(double value, ExactSum* sums) {
  double power = 1;
  for (std::size_t i = 0; i < width && value != 0; ++i) sums[i] += power *= value;
}

Report Interval::report() const {
  return std::isfinite(low) && std::isfinite(high) ? Report(std::vector{low, high}) : Report();
}

Interval interval_of_measure(const PowerSums& values) { return bounded_interval(values, 0); }

Interval interval_of_lead(const PowerSums& differences) {
  return bounded_interval(differences, -1);
}

Interval jackknife_interval(double estimate, const PowerSums& influences, double unit) {
  if (influences.users < 2) return {NAN, NAN};
  const std::span<const double> sums = influences.sums;
  // The fewer the users, the farther the worst of them may lie beyond those at hand.
  const double large =
      sums[1] == 0 ? 0 : std::sqrt(sums[3] / sums[1]) * (1 + 5 / std::sqrt(influences.users));
  const double mean = sums[0] / influences.users;
  return {estimate + unit * (end_of(influences, mean - large, -1) - mean),
          estimate + unit * (end_of(influences, mean + large, 1) - mean)};
}

Report report_lead(std::string_view over, double lead, Interval interval, bool is_the_same) {
  return Report::Fields{{"over", std::string(over)},
                        {"lead", lead},
                        {"interval", interval.report()},
                        {"verdict", is_the_same         ? "same"
                                    : interval.low > 0  ? "ahead"
                                    : interval.high < 0 ? "behind"
                                                        : "unclear"}};
}

}  // namespace rankfold
