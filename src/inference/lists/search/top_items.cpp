#include "inference/lists/search/top_items.hpp"

#include "comm/router.hpp"
#include "core/parallel.hpp"
#include "data/dictionary.hpp"
#include "inference/lists/search/coarse_items.hpp"
#include "inference/lists/search/item_scorer.hpp"
#include "kernels/sort.hpp"

namespace rankfold {
namespace {

constexpr Count largest_batch_bytes = Count{128} << 20U;
constexpr Count largest_passing_block = Count{128} << 20U;
constexpr Count queries_per_thread = 4096;

/// Whole numbers sort without branches. Only a list with equal keys may need more.
void sort_lists(const Search& search, Range queries) {
  std::vector<std::uint64_t> order(search.top);
  std::vector<Scored> heap;
  for (Count query = queries.begin; query < queries.end; ++query) {
    const std::span<Scored> list = search.list(query);
    heap.assign(list.begin(), list.end());
    for (std::size_t at = 0; at < heap.size(); ++at)
      order[at] = kernels::pack(~ordered_bits(heap[at].key), at);
    kernels::sort_distinct(order);
    for (std::size_t at = 0; at < heap.size(); ++at) list[at] = heap[kernels::minor_of(order[at])];
    if (!std::ranges::is_sorted(list, is_better)) std::ranges::sort(list, is_better);
  }
}

}  // namespace

PartRows rows_of_queries(const Scoring& scoring, std::span<const RowNumber> queries) {
  const bool is_in_order =
      std::ranges::adjacent_find(queries, std::greater_equal()) == queries.end();
  const Renumbering wanted = is_in_order ? Renumbering() : Renumbering(queries);
  PartRows parts;
  for (std::size_t part = 0; part < scoring.parts(); ++part) {
    FactorTable& rows = parts.emplace_back(
        scoring.queries(part, is_in_order ? queries : std::span(wanted.distinct)));
    if (is_in_order) continue;
    FactorTable ordered(rows.shape(), queries.size());
    parallel_chunks(queries.size(), 512, [&](Range chunk, int) {
      for (Count i = chunk.begin; i < chunk.end; ++i) ordered.set_row(i, rows.row(wanted.index[i]));
    });
    rows = std::move(ordered);
  }
  return parts;
}

TopItems::TopItems(const Communicator& comm, Scoring scoring, std::shared_ptr<const ItemPool> pool,
                   Count top, Count budget)
    : comm_(comm),
      scoring_(std::move(scoring)),
      pool_(std::move(pool)),
      top_(std::max(Count{1}, pool_ ? std::min(top, pool_->places.total()) : top)),
      budget_(budget) {}

TopItems::TopItems(const Communicator& comm, Scoring scoring, std::vector<RowNumber> candidates,
                   Count top, Count budget)
    : TopItems(comm, std::move(scoring), std::make_shared<ItemPool>(comm, std::move(candidates)),
               top, budget) {}

Count TopItems::batch_length() const {
  // A place in a list is copied a few times on its way out, as a number and as text.
  const Count threads = std::max(2, thread_count());
  const Count bytes = std::min(budget_, largest_batch_bytes * threads) / 2;
  return std::clamp(bytes / (scoring_.row_bytes + 64 * top_), Count{8},
                    queries_per_thread * threads);
}

std::vector<Scored> TopItems::find(const PartRows& queries, std::span<const Barred> barred,
                                   std::span<const std::span<const RowNumber>> own_items,
                                   const Boosts& boosts) {
  std::vector<Scored> lists(barred.size() * top_);
  const Search search{scoring_, queries, barred, lists, top_, boosts, caps_};
  if (pool_) {
    offer_pool(search);
  } else {
    offer_own(search, own_items);
  }
  parallel_chunks(search.size(), divide_up(2048, top_),
                  [&](Range chunk, int) { sort_lists(search, chunk); });
  return lists;
}

std::unique_ptr<ItemBlock> TopItems::load(const Search& search, Range places) const {
  const Range own = pool_->places.range(comm_.rank());
  const Range mine = own.within(places);
  std::vector<RowNumber> items = comm_.all_gather<RowNumber>(
      std::span(pool_->own).subspan(mine.begin - own.begin, mine.size()));
  RANKFOLD_ASSERT(can_be_sieved(scoring_) || !search.boosts);
  return can_be_sieved(scoring_) ? sieved_block(search, std::move(items))
                                 : dense_block(scoring_, std::move(items));
}

void TopItems::offer_pool(const Search& search) {
  const Range all{0, pool_->places.total()};
  if (all.empty()) return;
  const Count item_bytes = scoring_.row_bytes * 3 / 2;
  const Count fitting = budget_ / 2 / item_bytes;
  const Count passing =
      round_up(std::min(fitting, largest_passing_block / item_bytes) + 1, kernels::right_tile);
  if (!all_items_ && all.size() <= std::max(passing, fitting)) {
    // A first, small question does not take more memory than one block.
    constexpr Count few_queries = 256;
    const Count queries = std::max(comm_.sum(search.size()), few_queries);
    const Cache::Terms terms{.budget = budget_,
                             .bytes = std::min(all.size(), fitting) * item_bytes,
                             .cost = comm_.is_root() ? queries : 0,
                             .price = all.size() <= passing ? 0 : few_queries};
    const auto make = [&] { return load(search, all); };
    Cache none;
    all_items_ = (cache_ != nullptr ? *cache_ : none).get<ItemBlock>(comm_, key_, terms, make);
  }
  if (all_items_) return all_items_->offer(search);
  for (Count block = 0; block * passing < all.size(); ++block)
    load(search, all.chunk(block, passing))->offer(search);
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
        if (own.empty()) continue;
        scorer.offer_boosted(query,
                             std::span(needed.index).subspan(own.begin - pairs.begin, own.size()));
      }
    });
  });
}

}  // namespace rankfold
