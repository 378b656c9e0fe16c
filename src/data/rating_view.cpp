#include "data/rating_view.hpp"

#include "comm/router.hpp"

namespace rankfold {
namespace {

/// thing(entry, position) for each rating that a view has at some positions, on all threads.
template <class T, class Thing>
void collect(const RatingView& view, Range positions, Thing thing, Buffer<T>& list) {
  const auto piece = [&](Count i) { return positions.chunk(i, task_length); };
  std::vector<Count> starts(divide_up(positions.size(), task_length) + 1);
  parallel_for(starts.size() - 1, [&](std::size_t i, int) {
    Count size = piece(i).size();
    for (Count at = piece(i).begin; view.left_out != nullptr && at < piece(i).end; ++at)
      size -= view.has(at) ? 0 : 1;
    starts[i + 1] = size;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  list.resize_for_overwrite(starts.back());
  parallel_for(starts.size() - 1, [&](std::size_t i, int) {
    view.matrix->for_each(piece(i),
                          [&, out = list.data() + starts[i]](Entry entry, Count at) mutable {
                            if (view.has(at)) *out++ = thing(entry, at);
                          });
  });
}

}  // namespace

Buffer<Entry> RatingView::entries(Range positions) const {
  Buffer<Entry> list;
  const auto turned = [&](Entry entry, Count) {
    if (is_transposed) std::swap(entry.row, entry.column);
    return entry;
  };
  collect(*this, positions, turned, list);
  return list;
}

Buffer<double> RatingView::times(Range positions) const {
  Buffer<double> list;
  if (time_table() != nullptr)
    collect(*this, positions, [&](const Entry&, Count at) { return matrix->times[at]; }, list);
  return list;
}

std::vector<Count> RatingView::own_counts(const Communicator& comm, const Partition& rows) const {
  const Range own = rows.range(comm.rank());
  std::vector<Count> counts(own.size());
  if (!is_transposed) {
    parallel_rows(*matrix, [&](Range run, int) {
      for (Count i = run.begin; i < run.end; ++i) {
        const Range row = matrix->positions(i);
        counts[i] = row.size();
        for (Count at = row.begin; left_out != nullptr && at < row.end; ++at)
          counts[i] -= has(at) ? 0 : 1;
      }
    });
    return counts;
  }
  const auto count = [&](std::span<const RowNumber> named) {
    const auto key = [&](std::size_t i) { return named[i] - own.begin; };
    parallel_by_key(named.size(), key, [&](auto index, std::size_t size) {
      for (std::size_t j = 0; j < size; ++j) ++counts[key(index(j))];
    });
  };
  Buffer<RowNumber> mine;
  in_rounds(comm, matrix->size(), bulk_length(comm), [&](Range chunk) {
    if (left_out != nullptr) {
      collect(*this, chunk, [](const Entry& entry, Count) { return entry.column; }, mine);
    } else {
      mine = matrix->columns.read(chunk);
    }
    if (comm.size() == 1) return count(mine);
    count(tell_owners(comm, mine, [&](RowNumber row) { return rows.owner(row); }));
  });
  return counts;
}

}  // namespace rankfold
