#pragma once

#include <map>
#include <optional>

namespace rankfold {

/// Looks for the positive value with the least error: in factors of two until the best has a worse
/// neighbour on each side, and then between those until they are within 19% of it.
class LineSearch {
 public:
  explicit LineSearch(double start) : start_(start) {}

  /// The value to try next, or nothing when the search is over.
  [[nodiscard]] std::optional<double> next() const;

  /// The error of the value that next() gives.
  void record(double error);

  [[nodiscard]] double best() const { return value_at(best_place()->first); }

 private:
  [[nodiscard]] std::optional<int> next_place() const;
  [[nodiscard]] std::map<int, double>::const_iterator best_place() const;
  [[nodiscard]] double value_at(int place) const;

  double start_;
  std::map<int, double> errors_;  ///< By place: quarters of a doubling from the start.
};

}  // namespace rankfold
