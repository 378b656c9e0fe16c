#include "inference/lists/list_score.hpp"

#include <numeric>

#include "data/dates/times.hpp"
#include "exchange/row_fetch.hpp"
#include "inference/lists/history_terms.hpp"

namespace rankfold {

bool has_trend(const TrainedModel& model) {
  const Counted<Trend> trend(model, trend_component);
  return trend && trend->has_clock();
}

ListScore::ListScore(const Runtime& runtime, const TrainedModel& model, const ListOptions& options,
                     RankBy order)
    : runtime_(runtime),
      model_(model),
      order_(order),
      picks_part_(scored_parts(model, order).back()),
      trend_(model, trend_component),
      has_trend_(order != RankBy::rating && !options.timeless && has_trend(model)),
      has_repeats_(options.include_seen && model.takes_counts() &&
                   (is_next() || (trend_ && !options.timeless))) {
  if (order != RankBy::rating) links_ = {model, links_component};
  if (!has_trend_ && !reads_ratings()) return;
  const PartSpec& picks = model.specs[picks_part_];
  const RowShape shape = table_of(picks.tables, Side::items).shape;
  std::vector<double> squares = picks.method.item_squares(model.parts->numbers(picks_part_));
  squares.resize(shape.k, 1);  // Format version 1 did not keep them.
  item_squares_ = Buffer<float>(shape.stride());
  std::ranges::copy(squares, item_squares_.begin());
}

Scoring ListScore::scoring() const { return model_scoring(runtime_, model_, order_, has_trend_); }

std::string ListScore::name() const {
  return fmt::format("{}{}", name_of(is_next() ? RankBy::interest : order_),
                     has_trend_ ? " with trend" : "");
}

std::string ListScore::describe() const {
  std::string text = has_trend_
                         ? "for the time after " +
                               format_time(trend_->present(model_.parts->numbers(trend_.part))) +
                               ", with the trend"
                         : "timeless";
  if (is_next()) text += "; what follows the latest items";
  if (links_) text += "; with links";
  if (has_repeats_) text += "; with repeats";
  if (reads_ratings() && !model_.has_history()) text += ", for users who bring a history";
  return text;
}

float ListScore::size_of(const float* vector) const {
  // In lanes, which a compiler may add side by side.
  std::array<float, 16> sums{};
  for (std::size_t first = 0; first < item_squares_.size(); first += sums.size()) {
    for (std::size_t lane = 0; lane < sums.size(); ++lane)
      sums[lane] += item_squares_[first + lane] * vector[first + lane] * vector[first + lane];
  }
  // A user of whom the factors know nothing still gets the other terms.
  constexpr float least = 1e-6F;
  return std::max(std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0F)), least);
}

PartRows ListScore::queries_of(const PartRows& users, Range some, const HistoryTerms* terms,
                               std::span<float> sizes) const {
  PartRows queries;
  for (const FactorTable& part : std::span(users).first(users.size() - 1))
    copy_rows(part, some, queries.emplace_back(part.shape(), some.size()), 0);
  const FactorTable& own = users.back();
  const std::size_t k = own.shape().k;
  FactorTable& last =
      queries.emplace_back(RowShape{has_trend_ ? k + 1 : k, own.shape().extras}, some.size());
  const auto recent = static_cast<float>(has_trend_ ? trend_->weights.recent : 0);
  parallel_chunks(some.size(), 128, [&](Range chunk, int) {
    for (Count i = chunk.begin; i < chunk.end; ++i) {
      float* query = last.vector(i);
      // Without any picks, what comes next is what suits the user.
      if (!is_next() || terms == nullptr || !terms->add_latest(i, query))
        std::copy_n(own.vector(some.begin + i), k, query);
      sizes[i] = size_of(query);
      if (has_trend_) query[k] = recent * sizes[i];
    }
  });
  return queries;
}

Boosts ListScore::Batch::boosts() const {
  if (terms == nullptr) return {};
  return [own = terms](std::size_t user, SparseSums<float>& sums) { own->boost(user, sums); };
}

void ListScore::in_batches(const PartRows& users, const RatingMatrix& ratings,
                           const std::function<void(const Batch&)>& visit) const {
  const Range all{0, users.back().size()};
  if (!reads_ratings())
    return has_trend_ ? visit({all, queries_of(users), nullptr}) : visit({all, users, nullptr});
  HistoryTerms::in_batches(*this, ratings, [&](Range some, HistoryTerms& terms) {
    visit({some, queries_of(users, some, &terms, terms.sizes), &terms});
  });
}

}  // namespace rankfold
