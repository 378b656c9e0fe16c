#include "training/search/line_search.hpp"

#include <algorithm>
#include <cmath>

#include "core/units.hpp"

namespace rankfold {
namespace {

constexpr int reach = 10 * LineSearch::doubling;

/// The share of the error that a further trial has to promise.
constexpr double least_gain = 2e-4;

}  // namespace

std::map<int, double>::const_iterator LineSearch::best_place() const {
  // Of equal errors, the one nearest to the start wins, which ends the search on a plateau.
  return std::ranges::min_element(errors_, {}, [](const auto& entry) {
    return std::pair(entry.second, std::abs(entry.first));
  });
}

double LineSearch::value_at(int place) const {
  if (place == 0) return start_;
  return to_three_digits(start_ * std::exp2(static_cast<double>(place) / doubling));
}

std::optional<int> LineSearch::next_place() const {
  if (errors_.empty()) return 0;
  const auto best = best_place();
  const int place = best->first;
  const bool is_first = best == errors_.begin();
  const bool is_last = std::next(best) == errors_.end();
  if (is_first && place > -reach) return place - stride_;
  if (is_last && place < reach) return place + stride_;
  if (is_first || is_last) return std::nullopt;

  const auto slope_to = [&](auto other) {
    return (other->second - best->second) / (other->first - place);
  };
  const auto below = std::prev(best);
  const auto above = std::next(best);
  const double curvature = (slope_to(above) - slope_to(below)) / (above->first - below->first);
  const double slope = slope_to(above) - curvature * (above->first - place);
  if (!(slope * slope > 4 * curvature * least_gain * best->second)) return std::nullopt;
  const int lowest = place - static_cast<int>(std::lround(slope / (2 * curvature)));
  return errors_.contains(lowest) ? std::nullopt : std::optional(lowest);
}

std::optional<double> LineSearch::next() const {
  const auto place = next_place();
  return place ? std::optional(value_at(*place)) : std::nullopt;
}

void LineSearch::record(double error) {
  if (const auto place = next_place()) errors_[*place] = error;
}

}  // namespace rankfold
