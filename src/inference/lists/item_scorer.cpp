#include "inference/lists/item_scorer.hpp"

namespace rankfold {
namespace {

/// The kernels read so far past the end of an index, to prefetch.
constexpr std::size_t index_slack = 64;

}  // namespace

ItemRows::ItemRows(const Scoring& scoring, std::vector<RowNumber> ascending)
    : items(std::move(ascending)) {
  for (std::size_t part = 0; part < scoring.parts(); ++part)
    rows.push_back(scoring.items(part, items));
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

void ItemScorer::offer(std::size_t query, std::span<const RowNumber> places) {
  constexpr std::size_t tile = kernels::right_tile;
  const Scoring& scoring = search_.scoring;
  const std::span<Scored> list = search_.list(query);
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
      if (keys[j] < list.front().key) continue;
      const Scored offered{items_.items[places[j]], scores_[j], scores_[tile + j], keys[j]};
      if (is_better(offered, list.front())) replace_worst(list, offered);
    }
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
