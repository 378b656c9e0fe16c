#include "training/loop/validation.hpp"

#include <cmath>
#include <numeric>

#include "comm/router.hpp"
#include "core/hash.hpp"
#include "inference/lists/scorings.hpp"
#include "inference/lists/search/top_items.hpp"
#include "inference/measures/list_quality.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {

RatingMatrix sample_of_users(const Communicator& comm, const RatingMatrix& by_user) {
  constexpr double sampled_users = 20000;
  Count users = 0;
  for (std::size_t i = 0; i < by_user.rows.size(); ++i)
    users += by_user.positions(i).empty() ? 0 : 1;
  const double share = sampled_users / static_cast<double>(comm.sum(users));
  return by_user.filtered(
      [&](const Entry& entry, Count) { return hash_fraction(0, entry.row, no_row) < share; });
}

Validation::Validation(const Communicator& comm, const Engine& engine, const Method& method,
                       RatingMatrix held_out, const RatingView& training, Count budget)
    : comm_(comm),
      held_out_(std::move(held_out)),
      budget_(budget),
      size_(comm.sum(held_out_.size())) {
  if (method.regimen.measure != Measure::ndcg) {
    const auto fixed_for = [&](Side side) {
      return std::ranges::find(method.footprint.half_sweeps, side, &HalfSweepCost::side)->fixed;
    };
    const double hop_bytes = PairSum::hop_bytes(fixed_for(Side::items));
    placed_ = std::make_unique<Placement>(
        engine.place(held_out_, {Side::users, fixed_for(Side::users), hop_bytes}));
    return;
  }

  held_out_ = sample_of_users(comm, held_out_).filtered([](const Entry& entry, Count) {
    return entry.value > 0;
  });
  seen_ = training.matrix->filtered([&](const Entry& entry, Count position) {
    return training.has(position) && !held_out_.positions(entry.row - held_out_.rows.begin).empty();
  });
}

double Validation::error(Engine& engine, const Method& method, Part& part,
                         std::uint32_t stage) const {
  const Measure measure = method.regimen.measure;
  if (measure == Measure::ndcg) return list_error(method, part);

  const PairTerms losses{
      part[Side::users].shape(), [&](RowView user, RowView item, TimedRating rating) {
        return method.loss({stage, part.numbers, user, item, rating.time}, rating);
      }};
  const RowLoss total = engine.half_sweep(*placed_, part[Side::items], part[Side::users],
                                          solvers_of<PairSum>(losses));
  const double mean = total.data / static_cast<double>(size_);
  return measure == Measure::rmse ? std::sqrt(mean) : mean;
}

double Validation::list_error(const Method& method, const Part& part) const {
  constexpr Count cutoff = 10;
  std::vector<RowNumber> items(part[Side::items].size());
  std::iota(items.begin(), items.end(), part[Side::items].own().begin);
  TopItems best(comm_, part_scoring(comm_, method, part), std::move(items), cutoff, budget_);
  std::vector<RowNumber> users;
  for (std::size_t i = 0; i < held_out_.rows.size(); ++i) {
    if (!held_out_.positions(i).empty()) users.push_back(held_out_.rows.begin + i);
  }
  const auto items_of = [](const RatingMatrix& matrix, RowNumber user) {
    return matrix.columns_at(matrix.positions(user - matrix.rows.begin));
  };
  ExactSum sum;
  in_rounds(comm_, users.size(), best.batch_length(), [&](Range chunk) {
    const auto batch = std::span(users).subspan(chunk.begin, chunk.size());
    std::vector<Barred> barred;
    for (const RowNumber user : batch) barred.push_back({{items_of(seen_, user)}});
    const std::vector<Scored> lists = best.find(rows_of_queries(best.scoring(), batch), barred);
    sum += parallel_sum(batch.size(), 256, [&](Range some) {
      ExactSum gain;
      for (Count i = some.begin; i < some.end; ++i) {
        const auto list = std::span(lists).subspan(i * best.top(), best.top());
        gain += measure_list(list, items_of(held_out_, batch[i]), cutoff).ndcg;
      }
      return gain;
    });
  });
  return 1 - comm_.sum(sum) / static_cast<double>(std::max(comm_.sum(users.size()), Count{1}));
}

}  // namespace rankfold
