#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "data/rating_matrix.hpp"

namespace rankfold {

/// What becomes of several ratings of one pair. Of two that both have a time, the newer counts as
/// the last, and a sum has the newest time.
enum class Repeats { last_stands, add_up, keep };

/// How the lines of a pair become one rating. Whatever merges ratings does it by this rule.
struct MergeRule {
  Repeats repeats;
  double present = NAN;  ///< If it is a number, the time that a rating without one gets.
};

/// Collects ratings into rows of known sizes, on all threads.
class Assembler {
 public:
  virtual ~Assembler() = default;

  /// `times` are those of the entries, or none.
  virtual void place(std::span<const Entry> entries, std::span<const double> times) = 0;

  /// Has the owners of their rows place a bounded list of ratings. Collective.
  void deliver(const Communicator& comm, const Partition& rows, std::span<const Entry> entries,
               std::span<const double> times = {});

 protected:
  explicit Assembler(const TimeGrid& grid) : has_times_(static_cast<bool>(grid)) {}

 private:
  bool has_times_;
};

/// Makes a plain matrix.
class MatrixAssembler final : public Assembler {
 public:
  /// The `rows` will get exactly `counts` ratings each, whose times lie on `grid`. If their values
  /// are all among `levels` and none are to be added up, they are kept as codes from the start.
  MatrixAssembler(Range rows, std::span<const Count> counts, const std::vector<float>& levels = {},
                  const TimeGrid& grid = {});

  void place(std::span<const Entry> entries, std::span<const double> times) override;
  void place(std::span<const Entry> entries) { place(entries, {}); }

  /// Sorts each row. Of repeated pairs, the last is the one that arrived last.
  RatingMatrix finish(MergeRule rule) &&;
  RatingMatrix finish(Repeats repeats) && { return std::move(*this).finish(MergeRule{repeats}); }

 private:
  template <class Value, class Encoder>
  void place(std::span<const Entry> entries, std::span<const double> times, Value* values,
             Encoder encoder);
  template <class Value>
  void sort_rows(Value* values, MergeRule rule);

  RatingMatrix matrix_;
  Buffer<Count> next_;
};

}  // namespace rankfold
