#include <cmath>

#include "comm/router.hpp"
#include "inference/top_items.hpp"

namespace rankfold {
namespace {

double discount(Count place) { return 1 / std::log2(static_cast<double>(place) + 2); }

enum Sum : std::size_t { recall_sum, precision_sum, ndcg_sum, map_sum, sum_count };

/// Adds one user's measures.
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
  sums[recall_sum] += hits / static_cast<double>(relevant.size());
  sums[precision_sum] += hits / static_cast<double>(cutoff);
  sums[ndcg_sum] += gain / ideal_gain;
  sums[map_sum] += precisions / static_cast<double>(reachable);
}

}  // namespace

ListQuality measure_list_quality(const Communicator& comm, TopItems& best, Count cutoff,
                                 const RatingMatrix& relevant, const RatingMatrix& seen) {
  std::vector<RowNumber> users;
  for (std::size_t i = 0; i < relevant.rows.size(); ++i) {
    if (!relevant.positions(i).empty()) users.push_back(relevant.rows.begin + i);
  }
  const auto items_of = [](const RatingMatrix& matrix, RowNumber user) {
    return matrix.columns_at(matrix.positions(user - matrix.rows.begin));
  };

  std::vector<ExactSum> sums(sum_count);
  in_rounds(comm, users.size(), best.batch_length(), [&](Range chunk) {
    const auto batch = std::span(users).subspan(chunk.begin, chunk.size());
    const auto lists = best.find(batch, [&](std::size_t i) { return items_of(seen, batch[i]); });
    for (std::size_t i = 0; i < batch.size(); ++i) {
      add_user(std::span(lists).subspan(i * best.top(), best.top()), items_of(relevant, batch[i]),
               cutoff, sums);
    }
  });
  const Count count = comm.sum(Count{users.size()});
  std::vector<double> means = comm.sum(sums);
  for (double& mean : means) mean /= static_cast<double>(std::max(count, Count{1}));
  return {.users = count,
          .recall = means[recall_sum],
          .precision = means[precision_sum],
          .ndcg = means[ndcg_sum],
          .map = means[map_sum]};
}

}  // namespace rankfold
