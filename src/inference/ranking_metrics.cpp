#include <cmath>

#include "comm/router.hpp"
#include "inference/ranker.hpp"

namespace rankfold {
namespace {

double discount(Count place) { return 1 / std::log2(static_cast<double>(place) + 2); }

/// Adds one user's recall, precision, NDCG and average precision.
void add_user(std::span<const Scored> list, std::span<const RowNumber> relevant, Count cutoff,
              std::span<ExactSum> sums) {
  double hits = 0;
  double gain = 0;
  double precisions = 0;
  for (Count place = 0; place < list.size() && list[place].item != no_row; ++place) {
    if (!std::ranges::binary_search(relevant, list[place].item)) continue;
    gain += discount(place);
    precisions += ++hits / static_cast<double>(place + 1);
  }
  const Count reachable = std::min<Count>(cutoff, relevant.size());
  double ideal_gain = 0;
  for (Count place = 0; place < reachable; ++place) ideal_gain += discount(place);
  sums[0] += hits / static_cast<double>(relevant.size());
  sums[1] += hits / static_cast<double>(cutoff);
  sums[2] += gain / ideal_gain;
  sums[3] += precisions / static_cast<double>(reachable);
}

}  // namespace

RankingMetrics measure_ranking(const Communicator& comm, Ranker& ranker, Count cutoff,
                               const RatingMatrix& relevant, const RatingMatrix& seen) {
  std::vector<RowNumber> users;
  for (std::size_t i = 0; i < relevant.rows.size(); ++i) {
    if (!relevant.positions(i).empty()) users.push_back(relevant.rows.begin + i);
  }
  const auto items_of = [](const RatingMatrix& matrix, RowNumber user) {
    return matrix.columns_at(matrix.positions(user - matrix.rows.begin));
  };

  std::vector<ExactSum> sums(4);
  in_rounds(comm, users.size(), ranker.batch_length(), [&](Range chunk) {
    const auto batch = std::span(users).subspan(chunk.begin, chunk.size());
    const auto lists = ranker.rank(batch, [&](std::size_t i) { return items_of(seen, batch[i]); });
    for (std::size_t i = 0; i < batch.size(); ++i) {
      add_user(std::span(lists).subspan(i * ranker.top(), ranker.top()),
               items_of(relevant, batch[i]), cutoff, sums);
    }
  });
  const Count count = comm.sum(Count{users.size()});
  std::vector<double> means = comm.sum(sums);
  for (double& mean : means) mean /= static_cast<double>(std::max(count, Count{1}));
  return {count, means[0], means[1], means[2], means[3]};
}

}  // namespace rankfold
