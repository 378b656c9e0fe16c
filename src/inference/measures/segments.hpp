#pragma once

// Whatever takes a communicator or a runtime is collective.

#include <mutex>

#include "data/dictionary.hpp"
#include "platform/runtime.hpp"
#include "rankfold/input.hpp"
#include "rankfold/report.hpp"

namespace rankfold {

/// The groups of test users that are reported apart.
struct Segments {
  /// The same on every rank. That of the users who are in no segment has no value.
  std::vector<Report> names{Report()};
  Buffer<RowNumber> of_user;  ///< For each own test user, a position in `names`.

  /// By each own user's number of ratings.
  static Segments by_activity(std::span<const Count> ratings);

  /// By a table of a user and that user's segment.
  static Segments read(const Runtime& runtime, const Input& table, const Dictionary& users);
};

/// Some sums over users, for each segment.
class SegmentSums {
 public:
  SegmentSums(std::size_t segments, std::size_t width)
      : width_(width), sums_(segments * width), locks_(segments) {}

  /// Calls visit(i, sums) on all threads for each of some users, with the sums of segments[i].
  void add(std::span<const RowNumber> segments, const std::function<void(Count, ExactSum*)>& visit);

  /// Those of each segment, and then those of all together.
  [[nodiscard]] std::vector<std::vector<double>> totals(const Communicator& comm) const;

 private:
  std::size_t width_;
  std::vector<ExactSum> sums_;
  std::vector<std::mutex> locks_;
};

}  // namespace rankfold
