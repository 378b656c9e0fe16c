#include "exchange/batches.hpp"

#include "data/dictionary.hpp"

namespace rankfold {

std::vector<Batch> plan_batches(const Communicator& comm, RatingMatrix& ratings, Count rows,
                                const Partition& fixed_rows, Count limit) {
  std::vector<Range> runs = cut_by_work(ratings, {0, rows}, limit, 0);
  std::erase_if(runs, [&](Range run) { return ratings.positions(run).empty(); });
  runs.resize(comm.max(Count{runs.size()}));

  std::vector<Batch> batches;
  batches.reserve(runs.size());
  std::vector<std::vector<RowNumber>> needed(thread_count());
  for (std::size_t first = 0; first < runs.size(); first += needed.size()) {
    const std::size_t count = std::min(needed.size(), runs.size() - first);
    parallel_for(count, [&](std::size_t i, int) {
      const Range positions = ratings.positions(runs[first + i]);
      Renumbering needs(ratings.columns_at(positions));
      std::ranges::copy(needs.index, ratings.columns.data() + positions.begin);
      needed[i] = std::move(needs.distinct);
    });
    for (std::size_t i = 0; i < count; ++i)
      batches.push_back({runs[first + i], FetchPlan(comm, fixed_rows, needed[i])});
  }
  return batches;
}

void update_in_batches(const Communicator& comm, std::span<const Batch> batches, Count limit,
                       const Factors& fixed, RowUpdater& updater) {
  FactorTable arriving;
  FactorTable arrived;
  RowFetch fetch(comm, fixed, limit);
  for (std::size_t next = 0; next <= batches.size(); ++next) {
    if (next < batches.size()) fetch.start(batches[next].fetch, arriving);
    if (next > 0) updater.update(batches[next - 1].rows, arrived, [&] { fetch.progress(); });
    if (next < batches.size()) fetch.wait();
    std::swap(arriving, arrived);
  }
}

}  // namespace rankfold
