#include "data/rating_view.hpp"

#include "comm/router.hpp"

namespace rankfold {

std::vector<Entry> RatingView::entries(Range positions) const {
  std::vector<Entry> list = matrix->entries(positions);
  if (left_out != nullptr) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < list.size(); ++i) {
      list[kept] = list[i];
      kept += has(positions.begin + i) ? 1 : 0;
    }
    list.resize(kept);
  }
  if (is_transposed) {
    for (Entry& entry : list) std::swap(entry.row, entry.column);
  }
  return list;
}

std::vector<double> RatingView::times(Range positions) const {
  std::vector<double> list;
  for (Count at = positions.begin; !matrix->times.empty() && at < positions.end; ++at) {
    if (has(at)) list.push_back(matrix->times[at]);
  }
  return list;
}

std::vector<Count> RatingView::own_counts(const Communicator& comm, const Partition& rows) const {
  const Range own = rows.range(comm.rank());
  std::vector<Count> counts(own.size());
  if (!is_transposed) {
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const Range row = matrix->positions(i);
      counts[i] = row.size();
      for (Count at = row.begin; left_out != nullptr && at < row.end; ++at)
        counts[i] -= has(at) ? 0 : 1;
    }
    return counts;
  }
  std::vector<RowNumber> mine;
  in_rounds(comm, matrix->size(), round_length(comm), [&](Range chunk) {
    mine.clear();
    for (Count at = chunk.begin; at < chunk.end; ++at) {
      if (has(at)) mine.push_back(matrix->columns[at]);
    }
    const Router router(comm, mine.size(), [&](std::size_t i) { return rows.owner(mine[i]); });
    for (const RowNumber row : router.send([&](std::size_t i) { return mine[i]; })) {
      ++counts[row - own.begin];
    }
  });
  return counts;
}

}  // namespace rankfold
