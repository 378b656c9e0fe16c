#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "core/bins.hpp"
#include "core/buffer.hpp"
#include "data/packing/rating_columns.hpp"
#include "data/rating_times.hpp"
#include "data/value_cache.hpp"

namespace rankfold {

/// Ratings with at most this many distinct values keep a code for each.
inline constexpr std::size_t max_compact_levels = 256;

/// The values that a task takes where it only reads them.
inline constexpr Count scan_length = 8 * task_length;

/// The values of a run of ratings: floats, or codes of a few bits where there are few levels.
struct RatingValues {
  std::vector<float> levels;  ///< Ascending; empty if the values are kept as floats.
  BitArray codes;
  Buffer<float> floats;

  /// `size` spillable values: floats, or codes of so many `bits` if there are `levels`.
  static RatingValues zeros(const std::vector<float>& levels, Count size, unsigned bits = 8);

  [[nodiscard]] Count size() const { return codes.size() + floats.size(); }

  float operator[](Count at) const { return levels.empty() ? floats[at] : levels[codes[at]]; }

  void read(Range range, float* out) const;

  /// Appends values of the same levels to those before position `first`, on all threads.
  void write(Count first, const RatingValues& more);

  void shrink(Count size);

  /// Keeps codes if all ranks' values together have few levels, and only the levels that occur.
  /// Returns how many values each has. Collective.
  std::vector<Count> compact(const Communicator& comm);
};

/// Finds out whether values have few levels.
class LevelFinder {
 public:
  void add(float value) {
    if (seen_.size() <= max_compact_levels)
      cache_(value, [&] { return seen_.insert(value).second; });
  }

  LevelFinder& operator+=(const LevelFinder& that);

  /// Those of all ranks, ascending; none if they are too many to be compact. Collective.
  [[nodiscard]] std::vector<float> levels(const Communicator& comm) const;

 private:
  std::set<float> seen_;
  ValueCache cache_;
};

/// Whether each rating of a matrix is chosen, by position.
using RatingMask = std::vector<bool>;

/// This rank's rows of a sparse matrix, in compressed form with ascending columns.
struct RatingMatrix {
  Range rows;
  std::vector<Count> offsets{0};  ///< One more than there are rows.
  RatingColumns columns;
  RatingValues values;
  RatingTimes times;  ///< Empty if no rating has one.

  [[nodiscard]] Count size() const { return offsets.back(); }

  /// Where the ratings of row rows.begin + i stand in `columns` and `values`.
  [[nodiscard]] Range positions(std::size_t i) const { return {offsets[i], offsets[i + 1]}; }
  [[nodiscard]] Range positions(Range run) const { return {offsets[run.begin], offsets[run.end]}; }

  /// For small matrices. Those of all ratings are packed, and read by a RatingColumns::Reader.
  [[nodiscard]] std::span<const RowNumber> columns_at(Range range) const {
    return {columns.data() + range.begin, range.size()};
  }

  /// Calls visit(entry, position) for the ratings at some positions, in order.
  template <class Visit>
  void for_each(Range range, Visit visit) const {
    std::size_t i = std::ranges::upper_bound(offsets, range.begin) - offsets.begin() - 1;
    columns.in_runs(range, [&](const RowNumber* column, Range run) {
      for (Count at = run.begin; at < run.end;) {
        while (offsets[i + 1] <= at) ++i;
        const auto row = static_cast<RowNumber>(rows.begin + i);
        for (const Count end = std::min(offsets[i + 1], run.end); at < end; ++at)
          visit(Entry{row, *column++, values[at]}, at);
      }
    });
  }

  /// The same on all threads, in no order.
  template <class Visit>
  void parallel_for_each(Range range, Visit visit) const {
    parallel_chunks(range.size(), task_length, [&](Range chunk, int) {
      for_each({range.begin + chunk.begin, range.begin + chunk.end}, visit);
    });
  }

  /// The ratings at some positions, with their row numbers.
  [[nodiscard]] Buffer<Entry> entries(Range range) const;

  /// Where keep(entry, position) holds. All threads call it.
  template <class Keep>
  [[nodiscard]] RatingMask where(Keep keep) const {
    static_assert(task_length % 512 == 0, "no two threads share a word of the mask");
    RatingMask mask(size());
    parallel_for_each({0, size()},
                      [&](const Entry& entry, Count at) { mask[at] = keep(entry, at); });
    return mask;
  }

  /// The same rows, with only the chosen ratings.
  [[nodiscard]] RatingMatrix selected(const RatingMask& chosen) const;

  template <class Keep>
  [[nodiscard]] RatingMatrix filtered(Keep keep) const {
    return selected(where(keep));
  }

  /// Moves it to files, as Buffer::spill() does.
  void spill() const;
};

/// These rows, without any ratings.
inline RatingMatrix empty_rows(Range rows) {
  return {.rows = rows, .offsets = std::vector<Count>(rows.size() + 1)};
}

/// Some own rows of a matrix, or no_row for an empty one, as the rows from zero on.
RatingMatrix picked_rows(const RatingMatrix& matrix, std::span<const RowNumber> rows);

/// Calls visit(run) on all threads, for runs of own rows with about equally many ratings.
void parallel_rows(const RatingMatrix& matrix, const std::function<void(Range, int)>& visit);

}  // namespace rankfold
