#include "inference/top_items.hpp"

#include <cmath>

#include "core/parallel.hpp"
#include "kernels/matrix.hpp"

namespace rankfold {
namespace {

using kernels::left_tile;
using kernels::right_tile;

constexpr Count largest_block_bytes = Count{256} << 20U;
constexpr Count largest_batch = 8192;

bool is_better(const Scored& a, const Scored& b) {
  return a.score > b.score || (a.score == b.score && a.item < b.item);
}

/// Writes the vectors, and then any extras asked for, of some rows as the columns of a tile.
void transpose_into(float* tile, std::size_t width, const FactorTable& table, Range rows,
                    std::size_t extras) {
  const std::size_t k = table.shape().k;
  for (Count j = 0; j < rows.size(); ++j) {
    const RowView row = table.row(rows.begin + j);
    for (std::size_t f = 0; f < k; ++f) tile[f * width + j] = row.vector[f];
    for (std::size_t e = 0; e < extras; ++e) tile[(k + e) * width + j] = row.extras[e];
  }
}

/// The items of one part, in the layout that kernels::multiply() wants.
class ItemTiles {
 public:
  explicit ItemTiles(const FactorTable& items)
      : tile_size_((items.shape().k + items.shape().extras) * right_tile),
        values_(divide_up(items.size(), right_tile) * tile_size_) {
    parallel_chunks(items.size(), right_tile, [&](Range rows, int) {
      transpose_into(&values_[rows.begin / right_tile * tile_size_], right_tile, items, rows,
                     items.shape().extras);
    });
  }

  const float* operator[](std::size_t tile) const { return &values_[tile * tile_size_]; }

 private:
  std::size_t tile_size_;
  Buffer<float> values_;
};

/// Offers a tile of scores to a list, which is a heap with its worst in front. Items come in
/// ascending order, so one that only equals the worst stays out.
void offer(std::span<Scored> list, const float* scores, std::span<const RowNumber> items,
           std::span<const RowNumber> excluded) {
  for (std::size_t j = 0;; ++j) {
    j = kernels::find_at_least(scores, j, list.front().score);
    if (j >= items.size()) return;
    const Scored offered{items[j], scores[j], scores[kernels::right_tile + j]};
    if (!is_better(offered, list.front()) || std::ranges::binary_search(excluded, items[j]))
      continue;
    std::ranges::pop_heap(list, is_better);
    list.back() = offered;
    std::ranges::push_heap(list, is_better);
  }
}

struct Workspace {
  std::vector<Buffer<float>> queries;  ///< One tile per part.
  Buffer<float> products{left_tile * right_tile};
  Buffer<float> scores{left_tile * 2 * right_tile};
};

}  // namespace

struct TopItems::ItemBlock {
  Count index;
  std::vector<RowNumber> items;
  std::vector<ItemTiles> parts;
};

TopItems::TopItems(const Communicator& comm, Scoring scoring, std::vector<RowNumber> candidates,
                   Count top, Count budget)
    : comm_(comm),
      scoring_(std::move(scoring)),
      candidates_(std::move(candidates)),
      candidate_places_(comm.partition_of(candidates_.size())),
      top_(std::max(Count{1}, std::min(top, candidate_places_.total()))),
      budget_(std::min(budget, largest_block_bytes)),
      block_length_(round_up(budget_ / 2 / scoring_.row_bytes + 1, right_tile)) {}

TopItems::~TopItems() = default;

Count TopItems::batch_length() const {
  // A place in a list is copied a few times on its way out, as a number and as text.
  return std::clamp(budget_ / 2 / (scoring_.row_bytes + 64 * top_), Count{8}, largest_batch);
}

void TopItems::load_block(Count index) {
  if (block_ && block_->index == index) return;
  const Range own = candidate_places_.range(comm_.rank());
  const Range mine = own.within(Range{0, candidate_places_.total()}.chunk(index, block_length_));
  block_ = std::make_unique<ItemBlock>(
      ItemBlock{index, comm_.all_gather<RowNumber>(
                           std::span(candidates_).subspan(mine.begin - own.begin, mine.size()))});
  for (std::size_t part = 0; part < scoring_.shared.size(); ++part) {
    block_->parts.emplace_back(scoring_.items(part, block_->items));
  }
}

std::vector<Scored> TopItems::find(std::span<const RowNumber> queries, const Exclusions& excluded) {
  const std::size_t parts = scoring_.shared.size();
  std::vector<FactorTable> rows(parts);
  for (std::size_t part = 0; part < parts; ++part) rows[part] = scoring_.queries(part, queries);
  std::vector<Scored> lists(queries.size() * top_, {no_row, -INFINITY});
  const auto list_of = [&](Count query) { return std::span(lists).subspan(query * top_, top_); };

  PerThread<Workspace> workspaces;
  const auto scan_block = [&](Range chunk, int thread) {
    Workspace& space = workspaces[thread];
    space.queries.resize(parts);
    for (std::size_t part = 0; part < parts; ++part) {
      space.queries[part].resize_for_overwrite(rows[part].shape().k * left_tile);
      transpose_into(space.queries[part].data(), left_tile, rows[part], chunk, 0);
    }
    for (Count tile = 0; tile * right_tile < block_->items.size(); ++tile) {
      const Range places = Range{0, block_->items.size()}.chunk(tile, right_tile);
      const auto items = std::span(block_->items).subspan(places.begin, places.size());
      for (std::size_t part = 0; part < parts; ++part) {
        const std::size_t k = rows[part].shape().k;
        const float* packed = block_->parts[part][tile];
        kernels::multiply(space.queries[part].data(), chunk.size(), packed, k,
                          space.products.data());
        for (Count i = 0; i < chunk.size(); ++i) {
          const Count query = chunk.begin + i;
          float* scores = &space.scores[parts > 1 ? i * 2 * right_tile : 0];
          scoring_.add_scores({part, parts, scoring_.shared[part], rows[part].extras(query),
                               packed + k * right_tile, &space.products[i * right_tile], scores});
          if (part + 1 == parts) offer(list_of(query), scores, items, excluded(query));
        }
      }
    }
  };
  for (Count block = 0; block * block_length_ < candidate_places_.total(); ++block) {
    load_block(block);
    parallel_chunks(queries.size(), left_tile, scan_block);
  }
  for (Count query = 0; query < queries.size(); ++query)
    std::ranges::sort(list_of(query), is_better);
  return lists;
}

}  // namespace rankfold
