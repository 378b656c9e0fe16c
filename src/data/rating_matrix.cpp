#include "data/rating_matrix.hpp"

#include <numeric>

namespace rankfold {

Buffer<Entry> RatingMatrix::entries(Range range) const {
  Buffer<Entry> list(range.size());
  parallel_for_each(range, [&](const Entry& entry, Count at) { list[at - range.begin] = entry; });
  return list;
}

RatingMatrix RatingMatrix::selected(const RatingMask& chosen) const {
  RatingMatrix result{.rows = rows};
  const auto kept_in = [&](Count i) {
    Count kept = 0;
    for (Count at = offsets[i]; at < offsets[i + 1]; ++at) kept += chosen[at] ? 1 : 0;
    return kept;
  };
  Buffer<RowNumber> sizes(rows.size());
  parallel_rows(*this, [&](Range run, int) {
    for (Count i = run.begin; i < run.end; ++i) sizes[i] = kept_in(i);
  });
  running_sums(rows.size(), [&](Count i) { return sizes[i]; }, result.offsets);

  const Count count = result.size();
  const bool is_coded = !values.levels.empty();
  result.columns = Buffer<RowNumber>::spillable(count);
  result.values = RatingValues::zeros(values.levels, count);
  result.times = RatingTimes(times.grid(), count);
  RowNumber* kept_columns = result.columns.data();
  parallel_rows(*this, [&](Range run, int) {
    if (result.positions(run).empty()) return;
    for_each(positions(run), [&, to = result.offsets[run.begin]](Entry entry, Count at) mutable {
      if (!chosen[at]) return;
      kept_columns[to] = entry.column;
      if (is_coded) {
        result.values.codes.bytes()[to] = values.codes[at];
      } else {
        result.values.floats[to] = entry.value;
      }
      if (!times.empty()) result.times.set(to, times[at]);
      ++to;
    });
  });
  return result;
}

void RatingMatrix::spill() const {
  columns.spill();
  values.codes.spill();
  values.floats.spill();
  times.spill();
}

RatingMatrix picked_rows(const RatingMatrix& matrix, std::span<const RowNumber> rows) {
  const auto positions_of = [&](Count i) {
    return rows[i] == no_row ? Range{} : matrix.positions(rows[i] - matrix.rows.begin);
  };
  RatingMatrix picked{.rows = {0, rows.size()}};
  running_sums(rows.size(), [&](Count i) { return positions_of(i).size(); }, picked.offsets);
  picked.columns = Buffer<RowNumber>(picked.size());
  picked.values.floats = Buffer<float>(picked.size());
  picked.times = RatingTimes(matrix.times.grid(), picked.size());
  parallel_rows(picked, [&](Range run, int) {
    for (Count i = run.begin; i < run.end; ++i) {
      const Range from = positions_of(i);
      const Count to = picked.offsets[i];
      matrix.columns.read(from, picked.columns.data() + to);
      matrix.values.read(from, picked.values.floats.data() + to);
      for (Count j = 0; j < from.size() && !picked.times.empty(); ++j)
        picked.times.set(to + j, matrix.times[from.begin + j]);
    }
  });
  return picked;
}

void parallel_rows(const RatingMatrix& matrix, const std::function<void(Range, int)>& visit) {
  // A row counts as one rating more, and belongs to the task in which it starts.
  const auto first_from = [&](Count work) {
    Range rows{0, matrix.rows.size()};
    while (!rows.empty()) {
      const Count middle = std::midpoint(rows.begin, rows.end);
      rows = matrix.offsets[middle] + middle < work ? Range{middle + 1, rows.end}
                                                    : Range{rows.begin, middle};
    }
    return rows.begin;
  };
  parallel_chunks(matrix.size() + matrix.rows.size(), task_length, [&](Range work, int thread) {
    visit({first_from(work.begin), first_from(work.end)}, thread);
  });
}

}  // namespace rankfold
