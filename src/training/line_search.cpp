#include "training/line_search.hpp"

#include <algorithm>
#include <cmath>

#include "core/units.hpp"

namespace rankfold {
namespace {

constexpr int doubling = 4;
constexpr int reach = 10 * doubling;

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
  if (is_last && place < reach) return place + doubling;
  if (is_first && place > -reach) return place - doubling;
  const int below = is_first ? 0 : place - std::prev(best)->first;
  const int above = is_last ? 0 : std::next(best)->first - place;
  if (std::max(below, above) < 2) return std::nullopt;
  return below >= above ? place - below / 2 : place + above / 2;
}

std::optional<double> LineSearch::next() const {
  const auto place = next_place();
  return place ? std::optional(value_at(*place)) : std::nullopt;
}

void LineSearch::record(double error) {
  if (const auto place = next_place()) errors_[*place] = error;
}

}  // namespace rankfold
