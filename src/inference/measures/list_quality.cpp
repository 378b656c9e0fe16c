#include "inference/measures/list_quality.hpp"

#include <cmath>

#include "comm/router.hpp"
#include "core/parallel.hpp"

namespace rankfold {
namespace {

double discount(Count place) { return 1 / std::log2(static_cast<double>(place) + 2); }

}  // namespace

ListMeasures measure_list(std::span<const Scored> list, std::span<const RowNumber> relevant,
                          Count cutoff) {
  ListMeasures measures;
  double hits = 0;
  for (Count place = 0; place < std::min<Count>(cutoff, list.size()); ++place) {
    if (list[place].item == no_row) break;
    if (!std::ranges::binary_search(relevant, list[place].item)) continue;
    const double precision = ++hits / static_cast<double>(place + 1);
    measures.ndcg += discount(place);
    measures.map += precision;
    if (hits == 1) measures.mrr = precision;
  }
  if (hits == 0) return measures;
  const Count reachable = std::min<Count>(cutoff, relevant.size());
  double ideal_gain = 0;
  for (Count place = 0; place < reachable; ++place) ideal_gain += discount(place);
  measures.recall = hits / static_cast<double>(relevant.size());
  measures.precision = hits / static_cast<double>(cutoff);
  measures.ndcg /= ideal_gain;
  measures.map /= static_cast<double>(reachable);
  measures.hit_rate = 1;
  return measures;
}

ListTally::ListTally(const Communicator& comm, std::vector<Count> cutoffs)
    : comm_(comm), cutoffs_(std::move(cutoffs)), sums_(cutoffs_.size() * list_measures.size()) {}

std::vector<ListMeasures> ListTally::add(std::span<const Scored> lists, std::size_t top,
                                         std::span<const std::span<const RowNumber>> relevant) {
  const std::size_t cutoffs = cutoffs_.size();
  std::vector<ListMeasures> all(relevant.size() * cutoffs);
  PerThread<std::vector<ExactSum>> sums(sums_.size());
  parallel_chunks(all.size(), 256, [&](Range chunk, int thread) {
    for (Count at = chunk.begin; at < chunk.end; ++at) {
      const Count user = at / cutoffs;
      all[at] =
          measure_list(lists.subspan(user * top, top), relevant[user], cutoffs_[at % cutoffs]);
      ExactSum* sum = &sums[thread][at % cutoffs * list_measures.size()];
      for (const auto& [name, field] : list_measures) *sum++ += all[at].*field;
    }
  });
  for (int thread = 0; thread < thread_count(); ++thread) {
    for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += sums[thread][i];
  }
  users_ += relevant.size();
  note_places(lists, top);
  return all;
}

void ListTally::note_places(std::span<const Scored> lists, std::size_t top) {
  const auto ranks = static_cast<RowNumber>(comm_.size());
  const Router router(comm_, lists.size(), [&](std::size_t at) {
    return lists[at].item == no_row ? comm_.rank() : static_cast<int>(lists[at].item % ranks);
  });
  const auto arrived = router.send(
      [&](std::size_t at) { return std::array{lists[at].item, static_cast<RowNumber>(at % top)}; });
  for (const auto& [item, place] : arrived) {
    if (item == no_row) continue;
    if (item / ranks >= best_places_.size()) best_places_.resize(item / ranks + 1, no_row);
    best_places_[item / ranks] = std::min(best_places_[item / ranks], place);
  }
}

std::vector<ListQuality> ListTally::finish() const {
  const Count users = comm_.sum(users_);
  const std::vector<double> sums = comm_.sum(sums_);
  auto sum = sums.begin();
  std::vector<ListQuality> all;
  for (const Count cutoff : cutoffs_) {
    ListQuality& quality = all.emplace_back();
    for (const auto& [name, field] : list_measures)
      quality.*field = *sum++ / static_cast<double>(std::max(users, Count{1}));
    quality.users = users;
    quality.listed_items = comm_.sum(Count(
        std::ranges::count_if(best_places_, [&](RowNumber place) { return place < cutoff; })));
  }
  return all;
}

ListQuality measure_list_quality(const Communicator& comm, TopItems& best, Count cutoff,
                                 const RatingMatrix& relevant, const RatingMatrix& seen) {
  std::vector<RowNumber> users;
  for (std::size_t i = 0; i < relevant.rows.size(); ++i) {
    if (!relevant.positions(i).empty()) users.push_back(relevant.rows.begin + i);
  }
  const auto items_of = [](const RatingMatrix& matrix, RowNumber user) {
    return matrix.columns_at(matrix.positions(user - matrix.rows.begin));
  };

  ListTally tally(comm, {cutoff});
  in_rounds(comm, users.size(), best.batch_length(), [&](Range chunk) {
    const auto batch = std::span(users).subspan(chunk.begin, chunk.size());
    std::vector<Barred> barred;
    std::vector<std::span<const RowNumber>> wanted;
    for (const RowNumber user : batch) {
      barred.push_back({{items_of(seen, user)}});
      wanted.push_back(items_of(relevant, user));
    }
    tally.add(best.find(rows_of_queries(best.scoring(), batch), barred), best.top(), wanted);
  });
  return tally.finish().front();
}

}  // namespace rankfold
