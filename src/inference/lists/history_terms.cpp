#include "inference/lists/history_terms.hpp"

namespace rankfold {
namespace {

/// What the links weigh in the list of what comes next.
constexpr double next_link_weight = 0.3;

/// The weights of the latest picks of a history, by their steps back. Earlier ones have none.
class Fading {
 public:
  static constexpr Count reach = 32;

  explicit Fading(double (*weight)(double back)) {
    for (Count back = 0; back < reach; ++back)
      before_[back + 1] = before_[back] + weight(static_cast<double>(back));
  }

  /// Picks at one time share their places' weights evenly.
  float operator()(Range tied) const {
    return static_cast<float>(
        (before_[std::min(tied.end, reach)] - before_[std::min(tied.begin, reach)]) /
        static_cast<double>(tied.size()));
  }

 private:
  std::array<double, reach + 1> before_{};
};

const Fading harmonic([](double back) { return 1 / (1 + back); });
const Fading quick([](double back) { return std::pow(0.6, back); });
const Fading slow([](double back) { return std::pow(0.8, back); });

/// The number of links in a row of strengths.
std::size_t used_places(const float* strengths, std::size_t places) {
  if (strengths[places - 1] > 0) return places;
  return std::partition_point(strengths, strengths + places, [](float one) { return one > 0; }) -
         strengths;
}

}  // namespace

void HistoryTerms::weigh(const ListScore& score, const RatingMatrix& ratings, Range positions,
                         std::vector<std::pair<double, Count>>& order, Weights* out) {
  order.clear();
  // Where all ratings had times in training, one without has come since.
  const RatingSummary& trained_on = score.model_.record.trained_on;
  const double undated = trained_on.times.known >= trained_on.ratings ? HUGE_VAL : -HUGE_VAL;
  for (Count at = positions.begin; at < positions.end; ++at) {
    if (score.model_.takes_counts() && ratings.values[at] <= 0) continue;
    if (!score.reads_order()) {
      out[at].links = 1;
      continue;
    }
    const double time = ratings.times.or_none(at);
    order.emplace_back(std::isnan(time) ? -undated : -time, at);
  }
  const auto earlier = [](const auto& a, const auto& b) { return a.first < b.first; };
  const auto length = static_cast<float>(order.size());
  const bool reads_all = score.has_repeats_ && !score.is_next();
  if (!reads_all && order.size() > 2 * Fading::reach) {
    std::nth_element(order.begin(), order.begin() + Fading::reach, order.end(), earlier);
    std::erase_if(order,
                  [last = order[Fading::reach].first](auto one) { return one.first > last; });
  }
  std::sort(order.begin(), order.end(), earlier);
  for (Range tied; tied.end < order.size();) {
    tied = {tied.end, tied.end + 1};
    while (tied.end < order.size() && order[tied.end].first == order[tied.begin].first) ++tied.end;
    Weights weights{};
    if (score.is_next()) {
      weights = {harmonic(tied), quick(tied), harmonic(tied)};
    } else {
      weights.links = score.has_trend_ ? slow(tied) : 1;
      if (reads_all)
        weights.repeats = std::exp2(-static_cast<float>(tied.begin + tied.end - 1) / length);
    }
    for (Count i = tied.begin; i < tied.end; ++i) out[order[i].second] = weights;
  }
}

void HistoryTerms::in_batches(const ListScore& score, const RatingMatrix& ratings,
                              const std::function<void(Range, HistoryTerms&)>& visit) {
  Buffer<Weights> all(ratings.size());
  parallel_rows(ratings, [&](Range users, int) {
    std::vector<std::pair<double, Count>> order;
    for (Count i = users.begin; i < users.end; ++i)
      weigh(score, ratings, ratings.positions(i), order, all.data());
  });
  const auto counts = [&](Count at) { return all[at].links > 0 || all[at].repeats > 0; };
  RatingMatrix picks{.rows = {0, ratings.rows.size()}};
  running_sums(
      picks.rows.size(),
      [&](Count i) {
        Count count = 0;
        for (Count at = ratings.offsets[i]; at < ratings.offsets[i + 1]; ++at) count += counts(at);
        return count;
      },
      picks.offsets);
  Buffer<Weights> weights(picks.size());
  Buffer<RowNumber> items(picks.size());
  picks.values.floats = Buffer<float>(picks.size());
  parallel_rows(ratings, [&](Range users, int) {
    Count next = picks.offsets[users.begin];
    ratings.for_each(ratings.positions(users), [&](const Entry& entry, Count at) {
      if (!counts(at)) return;
      items[next] = entry.column;
      picks.values.floats[next] = entry.value;
      weights[next++] = all[at];
    });
  });
  picks.columns = std::move(items);

  Count row_bytes = score.item_squares_.size() * sizeof(float);
  if (score.links_) row_bytes += 2 * score.links_->layout.tables.back().shape.bytes();
  in_slices(score.runtime_, picks, row_bytes, [&](RatingSlice slice) {
    const Range users = slice.users;
    const Range positions = picks.positions(users);
    HistoryTerms terms(score, std::move(slice),
                       {weights.data() + positions.begin, positions.size()});
    visit(users, terms);
  });
}

HistoryTerms::HistoryTerms(const ListScore& score, RatingSlice slice,
                           std::span<const Weights> weights)
    : sizes(slice.users.size()), score_(score), slice_(std::move(slice)), weights_(weights) {
  const auto rows_in = [&](TableIndex table) {
    return score.model_.parts->rows(score.runtime_, table, slice_.items);
  };
  if (score.links_) {
    targets_ = rows_in({score.links_.part, Links::targets_table});
    strengths_ = rows_in({score.links_.part, Links::strengths_table});
  }
  if (score.has_repeats_) weigh_repeats();
  if (!score.is_next()) return;

  vectors_ = rows_in({score.picks_part_, Side::items});
  parallel_chunks(strengths_.size(), 128, [&](Range rows, int) {
    std::transform(strengths_.vector(rows.begin), strengths_.vector(rows.end),
                   strengths_.vector(rows.begin), [](float one) { return std::sqrt(one); });
  });
}

void HistoryTerms::weigh_repeats() {
  const Counted<Trend>& trend = score_.trend_;
  const PartStore& parts = *score_.model_.parts;
  // Without times, nothing is known of what recurs.
  const Trend::Totals totals = trend ? Trend::Totals(parts.numbers(trend.part)) : Trend::Totals();
  const FactorTable counted =
      trend ? parts.rows(score_.runtime_, {trend.part, Side::items}, slice_.items)
            : FactorTable({0, Trend::columns}, slice_.items.size());
  const double weight = (trend ? trend->weights : Trend::Weights()).repeats *
                        std::min(1.0, 2.5 * std::sqrt(totals.recurring_share));
  const RatingMatrix& picks = slice_.ratings;
  repeats_ = Buffer<float>(picks.size());
  parallel_rows(picks, [&](Range users, int) {
    for (Count i = users.begin; i < users.end; ++i) {
      const Range own = picks.positions(i);
      double squares = 0;
      for (Count at = own.begin; at < own.end; ++at) {
        repeats_[at] = weights_[at].repeats * Trend::recurrence(counted.extras(picks.columns[at]),
                                                                totals, picks.values[at]);
        squares += double{repeats_[at]} * repeats_[at];
      }
      for (Count at = own.begin; at < own.end && squares > 0; ++at)
        repeats_[at] = static_cast<float>(repeats_[at] * weight / std::sqrt(squares));
    }
  });
}

bool HistoryTerms::add_latest(std::size_t user, float* vector) const {
  const Range own = slice_.ratings.positions(user);
  for (Count at = own.begin; at < own.end; ++at) {
    const float* item = vectors_.vector(slice_.ratings.columns[at]);
    const float weight = weights_[at].factors;
    for (std::size_t f = 0; f < vectors_.stride(); ++f) vector[f] += weight * item[f];
  }
  return !own.empty();
}

void HistoryTerms::add_links(std::size_t user, SparseSums<float>& sums) const {
  const Range own = slice_.ratings.positions(user);
  double picks = 0;
  for (Count at = own.begin; at < own.end; ++at) {
    if (at + 2 < slice_.ratings.size()) {
      const RowNumber later = slice_.ratings.columns[at + 2];
      for (std::size_t n = 0; n < targets_.stride(); n += 16) {
        __builtin_prefetch(targets_.vector(later) + n);
        __builtin_prefetch(strengths_.vector(later) + n);
      }
    }
    const float weight = weights_[at].links;
    if (weight == 0) continue;
    ++picks;
    const RowNumber row = slice_.ratings.columns[at];
    const float* targets = targets_.vector(row);
    const float* strengths = strengths_.vector(row);
    sums.add(
        used_places(strengths, strengths_.shape().k),
        [=](std::size_t n) { return std::bit_cast<RowNumber>(targets[n]); },
        [=](std::size_t n) { return weight * strengths[n]; });
  }
  // What comes next is above all what several of the latest picks agree on.
  const bool is_next = score_.is_next();
  std::array<double, 4> lanes{};  // One sum would wait for each of its terms.
  for (std::size_t i = 0; i < sums.size(); ++i) {
    float& sum = sums[i].sum;
    if (is_next) sum *= sum;
    lanes[i % lanes.size()] += double{sum} * sum;
  }
  const double squares = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
  // The links of a few picks are mostly chance.
  const double weight = is_next ? next_link_weight : score_.links_->weight * picks / (picks + 10);
  const auto scale = static_cast<float>(weight * sizes[user] / std::sqrt(squares + 1e-60));
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i].sum *= scale;
}

void HistoryTerms::boost(std::size_t user, SparseSums<float>& sums) const {
  const Range own = slice_.ratings.positions(user);
  sums.reset(own.size() * (targets_.shape().k + 1), score_.model_.known.size(Side::items));
  if (score_.links_) add_links(user, sums);
  if (!score_.has_repeats_) return;
  sums.add(
      own.size(),
      [&](std::size_t n) { return slice_.items[slice_.ratings.columns[own.begin + n]]; },
      [&](std::size_t n) { return sizes[user] * repeats_[own.begin + n]; });
}

std::vector<Reason> HistoryTerms::boosts_of(std::size_t user, RowNumber item,
                                            SparseSums<float>& sums) const {
  std::vector<Reason> reasons;
  float repeat = 0;
  double linked = 0;
  const Range own = slice_.ratings.positions(user);
  for (Count at = own.begin; at < own.end; ++at) {
    const RowNumber row = slice_.ratings.columns[at];
    if (score_.has_repeats_ && slice_.items[row] == item) repeat = sizes[user] * repeats_[at];
    for (std::size_t n = 0; n < targets_.shape().k; ++n) {
      const float term = weights_[at].links * strengths_.vector(row)[n];
      if (term == 0 || std::bit_cast<RowNumber>(targets_.vector(row)[n]) != item) continue;
      reasons.push_back({slice_.items[row], term});
      linked += term;
    }
  }
  for (Reason& reason : reasons)
    reason.contribution *= static_cast<float>((sums.of(item).sum - repeat) / linked);
  if (repeat > 0) reasons.push_back({item, repeat});
  return reasons;
}

std::vector<Reason> HistoryTerms::products_with(std::size_t user, const float* vector) const {
  const Range own = slice_.ratings.positions(user);
  std::vector<Reason> reasons(own.size());
  for (Count at = own.begin; at < own.end; ++at) {
    const RowNumber row = slice_.ratings.columns[at];
    reasons[at - own.begin] = {
        slice_.items[row],
        weights_[at].factors * kernels::dot(vectors_.vector(row), vector, vectors_.stride())};
  }
  return reasons;
}

}  // namespace rankfold
