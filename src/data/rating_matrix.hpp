#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "core/buffer.hpp"
#include "data/value_cache.hpp"

namespace rankfold {

/// Ratings with at most this many distinct values take one byte each.
inline constexpr std::size_t max_compact_levels = 256;

/// The values of a run of ratings: floats, or one-byte codes where there are few levels.
struct RatingValues {
  std::vector<float> levels;  ///< Ascending; empty if the values are kept as floats.
  Buffer<std::uint8_t> codes;
  Buffer<float> floats;

  float operator[](Count at) const { return levels.empty() ? floats[at] : levels[codes[at]]; }

  void read(Range range, float* out) const {
    if (levels.empty()) {
      std::copy_n(floats.data() + range.begin, range.size(), out);
    } else {
      std::transform(codes.data() + range.begin, codes.data() + range.end, out,
                     [table = levels.data()](std::uint8_t code) { return table[code]; });
    }
  }

  /// Turns the floats into codes if all ranks' values together have few levels. Collective.
  void compact(const Communicator& comm);

  /// Turns any codes into floats.
  void expand();
};

/// Finds out whether values have few levels.
class LevelFinder {
 public:
  void add(float value) {
    if (seen_.size() <= max_compact_levels)
      cache_(value, [&] { return seen_.insert(value).second; });
  }

  /// Those of all ranks, ascending; none if they are too many to be compact. Collective.
  [[nodiscard]] std::vector<float> levels(const Communicator& comm) const;

 private:
  std::set<float> seen_;
  ValueCache cache_;
};

/// This rank's rows of a sparse matrix, in compressed form with ascending columns.
struct RatingMatrix {
  Range rows;
  std::vector<Count> offsets{0};  ///< One more than there are rows.
  Buffer<RowNumber> columns;
  RatingValues values;
  Buffer<double> times;  ///< Seconds since 1970, NaN where unknown; empty unless they are kept.

  [[nodiscard]] Count size() const { return offsets.back(); }

  /// Where the ratings of row rows.begin + i stand in `columns` and `values`.
  [[nodiscard]] Range positions(std::size_t i) const { return {offsets[i], offsets[i + 1]}; }

  [[nodiscard]] Range positions(Range run) const { return {offsets[run.begin], offsets[run.end]}; }
  [[nodiscard]] std::span<const RowNumber> columns_at(Range range) const {
    return {columns.data() + range.begin, range.size()};
  }

  [[nodiscard]] const double* time_table() const { return times.empty() ? nullptr : times.data(); }

  /// Empty if the matrix keeps no times.
  [[nodiscard]] std::span<const double> times_at(Range range) const {
    if (times.empty()) return {};
    return {times.data() + range.begin, range.size()};
  }

  /// The ratings at some positions, with their row numbers.
  [[nodiscard]] std::vector<Entry> entries(Range range) const;

  /// The same rows, with only the ratings for which keep(entry, position) holds.
  [[nodiscard]] RatingMatrix filtered(const std::function<bool(const Entry&, Count)>& keep) const;
};

/// These rows, without any ratings.
inline RatingMatrix empty_rows(Range rows) {
  return {.rows = rows, .offsets = std::vector<Count>(rows.size() + 1)};
}

/// Some own rows of a matrix, or no_row for an empty one, as the rows from zero on.
RatingMatrix picked_rows(const RatingMatrix& matrix, std::span<const RowNumber> rows);

/// What becomes of several ratings of one pair. Of two that both have a time, the newer counts as
/// the last, and a sum has the newest time.
enum class Repeats { last_stands, add_up, keep };

/// Collects ratings into rows of known sizes.
class MatrixAssembler {
 public:
  /// The `rows` will get exactly `counts` ratings each. If their values are all among `levels` and
  /// none are to be added up, they are kept as codes from the start.
  MatrixAssembler(Range rows, std::span<const Count> counts, const std::vector<float>& levels = {},
                  bool with_times = false);

  /// An assembler with times takes one for each entry.
  void place(std::span<const Entry> entries, std::span<const double> times = {});

  /// Has the owners of their rows place a bounded list of ratings. Collective.
  void deliver(const Communicator& comm, const Partition& rows, std::span<const Entry> entries,
               std::span<const double> times = {});

  /// Sorts each row. Of repeated pairs, the last is the one that arrived last. Any `contested`
  /// gets the pairs whose ratings differ, packed and ascending.
  RatingMatrix finish(Repeats repeats, std::vector<std::uint64_t>* contested = nullptr) &&;

 private:
  template <class Value, class Encode>
  void place(std::span<const Entry> entries, std::span<const double> times, Value* values,
             Encode encode);

  template <class Value>
  void sort_rows(Buffer<Value>& values, Repeats repeats, std::vector<std::uint64_t>* contested);

  RatingMatrix matrix_;
  std::vector<Count> next_;
  bool with_times_;
};

}  // namespace rankfold
