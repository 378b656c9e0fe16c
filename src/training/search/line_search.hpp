#pragma once

#include <map>
#include <optional>

namespace rankfold {

/// Looks for the positive value with the least error: in even ratios until the best has a worse
/// neighbour on each side, and then at the lowest point of the parabola through those three, for as
/// long as that promises a gain.
class LineSearch {
 public:
  /// Places are quarters of a doubling from the start, so no two values are nearer than 19%.
  static constexpr int doubling = 4;

  /// It goes outwards by `stride` places.
  LineSearch(double start, int stride) : start_(start), stride_(stride) {}

  /// The value to try next, or nothing when the search is over.
  [[nodiscard]] std::optional<double> next() const;

  /// The error of the value that next() gives.
  void record(double error);

  [[nodiscard]] double best() const {
    return errors_.empty() ? start_ : value_at(best_place()->first);
  }

 private:
  [[nodiscard]] std::optional<int> next_place() const;
  [[nodiscard]] std::map<int, double>::const_iterator best_place() const;
  [[nodiscard]] double value_at(int place) const;

  double start_;
  int stride_;
  std::map<int, double> errors_;  ///< By place.
};

}  // namespace rankfold
