#include "inference/lists/top_items.hpp"

#include "comm/router.hpp"
#include "core/parallel.hpp"
#include "data/dictionary.hpp"
#include "inference/lists/item_scorer.hpp"

namespace rankfold {
namespace {

constexpr Count largest_batch_bytes = Count{128} << 20U;
constexpr Count largest_batch = 8192;

}  // namespace

PartRows rows_of_queries(const Scoring& scoring, std::span<const RowNumber> queries) {
  const Renumbering wanted(queries);
  const bool is_in_order = std::ranges::equal(wanted.distinct, queries);
  PartRows parts;
  for (std::size_t part = 0; part < scoring.parts(); ++part) {
    FactorTable& rows = parts.emplace_back(scoring.queries(part, wanted.distinct));
    if (is_in_order) continue;
    FactorTable ordered(rows.shape(), queries.size());
    for (std::size_t i = 0; i < queries.size(); ++i) ordered.set_row(i, rows.row(wanted.index[i]));
    rows = std::move(ordered);
  }
  return parts;
}

TopItems::TopItems(const Communicator& comm, Scoring scoring, std::shared_ptr<ItemPool> pool,
                   Count top, Count budget)
    : comm_(comm),
      scoring_(std::move(scoring)),
      pool_(std::move(pool)),
      top_(std::max(Count{1}, pool_ ? std::min(top, pool_->size()) : top)),
      budget_(budget) {}

TopItems::TopItems(const Communicator& comm, Scoring scoring, std::vector<RowNumber> candidates,
                   Count top, Count budget)
    : TopItems(comm, std::move(scoring), std::make_shared<ItemPool>(comm, std::move(candidates)),
               top, budget) {}

Count TopItems::batch_length() const {
  // A place in a list is copied a few times on its way out, as a number and as text.
  return std::clamp(std::min(budget_ / 2, largest_batch_bytes) / (scoring_.row_bytes + 64 * top_),
                    Count{8}, largest_batch);
}

std::vector<Scored> TopItems::find(const PartRows& queries, std::span<const Barred> barred,
                                   std::span<const std::span<const RowNumber>> own_items) {
  std::vector<Scored> lists(barred.size() * top_);
  const Search search{scoring_, queries, barred, lists, top_};
  if (pool_) {
    pool_->offer(comm_, search, budget_);
  } else {
    offer_own(search, own_items);
  }
  parallel_chunks(search.size(), 256, [&](Range chunk, int) {
    for (Count query = chunk.begin; query < chunk.end; ++query)
      std::ranges::sort(search.list(query), is_better);
  });
  return lists;
}

void TopItems::offer_own(const Search& search,
                         std::span<const std::span<const RowNumber>> own_items) const {
  std::vector<RowNumber> items;
  std::vector<Count> starts{0};
  for (std::size_t query = 0; query < search.size(); ++query) {
    std::ranges::remove_copy_if(own_items[query], std::back_inserter(items), [&](RowNumber item) {
      return search.barred[query].contains(item);
    });
    starts.push_back(items.size());
  }
  const Count length = std::max(Count{kernels::right_tile},
                                std::min(budget_ / 2, largest_batch_bytes) / scoring_.row_bytes);
  in_rounds(comm_, items.size(), length, [&](Range pairs) {
    Renumbering needed(std::span<const RowNumber>(items.data() + pairs.begin, pairs.size()));
    const ItemRows rows(scoring_, std::move(needed.distinct));
    parallel_chunks(search.size(), 64, [&](Range queries, int) {
      if (pairs.within({starts[queries.begin], starts[queries.end]}).empty()) return;
      ItemScorer scorer(search, rows);
      for (Count query = queries.begin; query < queries.end; ++query) {
        const Range own = pairs.within({starts[query], starts[query + 1]});
        scorer.offer(query, std::span(needed.index).subspan(own.begin - pairs.begin, own.size()));
      }
    });
  });
}

}  // namespace rankfold
