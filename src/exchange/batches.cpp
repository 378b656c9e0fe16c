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
  // So many at a time that each thread has one, and that their columns are worth packing.
  std::vector<std::vector<RowNumber>> needed(std::max<Count>(thread_count(), (1U << 20U) / limit));
  RatingColumns restated;
  for (std::size_t first = 0; first < runs.size(); first += needed.size()) {
    const auto some = std::span(runs).subspan(first, std::min(needed.size(), runs.size() - first));
    Range all{restated.size(), restated.size()};
    for (const Range run : some) all.end += ratings.positions(run).size();
    Buffer<RowNumber> columns = ratings.columns.read(all);
    parallel_for(some.size(), [&](std::size_t i, int) {
      const Range own = all.within(ratings.positions(some[i]));
      Renumbering needs({columns.data() + (own.begin - all.begin), own.size()});
      std::ranges::copy(needs.index, columns.data() + (own.begin - all.begin));
      needed[i] = std::move(needs.distinct);
    });
    restated.append(columns);
    for (std::size_t i = 0; i < some.size(); ++i)
      batches.push_back({some[i], FetchPlan(comm, fixed_rows, needed[i])});
  }
  restated.append({restated.size(), ratings.size()},
                  [&](Range places, RowNumber* out) { ratings.columns.read(places, out); });
  ratings.columns = std::move(restated);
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
