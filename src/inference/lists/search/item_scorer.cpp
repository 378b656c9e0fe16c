#include "inference/lists/search/item_scorer.hpp"
#include "core/bins.hpp"

namespace rankfold {
namespace {

/// The kernels read so far past the end of an index, to prefetch.
constexpr std::size_t index_slack = 64;

}  // namespace

thread_local SparseSums<float> ItemScorer::thread_boosts;

ItemRows::ItemRows(const Scoring& scoring, std::vector<RowNumber> ascending)
    : items(std::move(ascending)) {
  for (std::size_t part = 0; part < scoring.parts(); ++part)
    rows.push_back(scoring.items(part, items));
  if (items.empty() || items.back() - items.front() > 16 * items.size()) return;
  places_ = Buffer<RowNumber>(items.back() - items.front() + 1);
  parallel_steps(items.size(), [&](Count i) { places_[items[i] - items.front()] = i + 1; });
}

ItemScorer::ItemScorer(const Search& search, const ItemRows& items)
    : search_(search), items_(items), index_(kernels::right_tile + index_slack) {
  std::size_t extras = 1;
  for (const FactorTable& table : items.rows) extras = std::max(extras, table.shape().extras);
  extras_ = Buffer<float>(extras * kernels::right_tile);
}

void ItemScorer::add_scores(std::size_t query, std::size_t part, std::size_t count) {
  const Scoring& scoring = search_.scoring;
  scoring.add_scores({part, scoring.parts(), scoring.numbers[part],
                      search_.queries[part].extras(query), extras_.data(), products_.data(),
                      scores_.data(), count});
}

template <class Visit>
void ItemScorer::score(std::size_t query, std::span<const RowNumber> places, bool has_boosts,
                       const float& least, Visit visit) {
  constexpr std::size_t tile = kernels::right_tile;
  const Scoring& scoring = search_.scoring;
  for (; !places.empty(); places = places.subspan(std::min(tile, places.size()))) {
    const std::size_t size = std::min(tile, places.size());
    const std::size_t count = kernels::padded(size);
    std::fill_n(std::copy_n(places.begin(), size, index_.begin()), count - size, places[0]);
    for (std::size_t part = 0; part < scoring.parts(); ++part) {
      const FactorTable& table = items_.rows[part];
      kernels::dots({table.vector(0), table.stride(), {index_.data(), count}, index_slack},
                    search_.queries[part].vector(query), products_.data());
      for (std::size_t e = 0; e < table.shape().extras; ++e) {
        for (std::size_t j = 0; j < count; ++j) extras_[e * tile + j] = table.extras(index_[j])[e];
      }
      if (scoring.goes_by_bias_too()) {
        for (std::size_t j = 0; j < count; ++j) keys_[j] = products_[j] + extras_[j];
      } else if (scoring.goes_by_product()) {
        std::copy_n(products_.data(), count, keys_.data());
      }
      add_scores(query, part, count);
    }
    const float* keys = scoring.goes_by_product() ? keys_.data() : scores_.data();
    for (std::size_t j = 0; j < size; ++j) {
      const float boost =
          has_boosts ? weighed(thread_boosts.of(items_.items[places[j]]).sum, places[j]) : -0.0F;
      if (keys[j] + boost < least) continue;
      visit(
          Scored{items_.items[places[j]], scores_[j] + boost, scores_[tile + j], keys[j] + boost});
    }
  }
}

void ItemScorer::offer(std::size_t query, std::span<const RowNumber> places, bool has_boosts) {
  const std::span<Scored> list = search_.list(query);
  score(query, places, has_boosts, list.front().key, [&](const Scored& offered) {
    if (is_better(offered, list.front())) search_.take(list, offered);
  });
}

std::span<const Scored> ItemScorer::scores_of(std::size_t query,
                                              std::span<const RowNumber> places) {
  if (search_.boosts) search_.boosts(query, thread_boosts);
  scored_.clear();
  score(query, places, static_cast<bool>(search_.boosts), -INFINITY,
        [&](const Scored& one) { scored_.push_back(one); });
  return scored_;
}

void ItemScorer::offer_boosted(std::size_t query, std::span<const RowNumber> places) {
  if (search_.boosts) search_.boosts(query, thread_boosts);
  offer(query, places, static_cast<bool>(search_.boosts));
}

void ItemScorer::add_boosts(std::size_t query) {
  SparseSums<float>& boosts = thread_boosts;
  search_.boosts(query, boosts);
  const std::span<Scored> list = search_.list(query);
  // Without its boost, no item that is not in the list has a higher key, unless a cap kept it out.
  const float highest = search_.caps != nullptr ? INFINITY : list.front().key;
  for (Scored& listed : list) {
    const RowNumber place = items_.place_of(listed.item);
    if (place == no_row) continue;
    const float boost = weighed(std::exchange(boosts.of(listed.item).sum, 0), place);
    listed.score += boost;
    listed.key += boost;
  }
  std::ranges::make_heap(list, is_better);

  hopefuls_.resize(std::max(hopefuls_.size(), boosts.size()));
  auto end = hopefuls_.begin();
  for (std::size_t i = 0; i < boosts.size(); ++i) {
    const auto [item, sum] = boosts[i];
    const RowNumber place = items_.place_of(item);
    if (place == no_row) continue;
    *end = {weighed(sum, place), place};
    end += sum > 0 && highest + end->boost >= list.front().key ? 1 : 0;
  }
  // The most hopeful first, which raises the bar for the rest.
  for (auto first = hopefuls_.begin(); first != end;) {
    const float most = std::ranges::max_element(first, end, {}, &Hopeful::boost)->boost;
    chosen_.clear();
    for (auto one = first; one != end; ++one) {
      if (4 * one->boost < most) continue;
      if (!search_.barred[query].contains(items_.items[one->place])) chosen_.push_back(one->place);
    }
    offer(query, chosen_, true);
    end = std::remove_if(first, end, [&, worst = list.front().key](const Hopeful& one) {
      return !(4 * one.boost < most) || highest + one.boost < worst;
    });
  }
}

float ItemScorer::score_with(std::size_t query,
                             const std::function<float(std::size_t part)>& product) {
  constexpr std::size_t count = kernels::padded(1);
  for (std::size_t at = 0; at < extras_.size(); at += kernels::right_tile)
    std::fill_n(&extras_[at], count, 0);
  for (std::size_t part = 0; part + 1 < search_.scoring.parts(); ++part) {
    std::fill_n(products_.data(), count, product(part));
    add_scores(query, part, count);
  }
  return scores_[0];
}

}  // namespace rankfold
