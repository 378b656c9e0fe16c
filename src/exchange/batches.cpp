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
  for (const Range run : runs) {
    const Range positions = ratings.positions(run);
    const Renumbering needs(ratings.columns_at(positions));
    std::ranges::copy(needs.index, ratings.columns.data() + positions.begin);
    batches.push_back({run, FetchPlan(comm, fixed_rows, needs.distinct)});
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
