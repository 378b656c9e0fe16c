#include "core/parallel.hpp"
#include "inference/lists/search/item_block.hpp"
#include "kernels/matrix.hpp"

namespace rankfold {
namespace {

using kernels::left_tile;
using kernels::right_tile;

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

void offer_tile(const Search& search, std::size_t query, const float* scores,
                std::span<const RowNumber> items) {
  const std::span<Scored> list = search.list(query);
  for (std::size_t j = 0;; ++j) {
    j = kernels::find_at_least(scores, j, list.front().key);
    if (j >= items.size()) return;
    const Scored offered{items[j], scores[j], scores[right_tile + j], scores[j]};
    if (is_better(offered, list.front()) && !search.barred[query].contains(items[j]))
      search.take(list, offered);
  }
}

class DenseBlock final : public ItemBlock {
 public:
  DenseBlock(const Scoring& scoring, std::vector<RowNumber> items) : items_(std::move(items)) {
    for (std::size_t part = 0; part < scoring.parts(); ++part)
      parts_.emplace_back(scoring.items(part, items_));
  }

  void offer(const Search& search) const override {
    parallel_chunks(search.size(), left_tile, [&](Range queries, int) { scan(search, queries); });
  }

 private:
  void scan(const Search& search, Range queries) const {
    const std::size_t parts = parts_.size();
    std::vector<Buffer<float>> query_tiles;
    for (const FactorTable& rows : search.queries) {
      transpose_into(query_tiles.emplace_back(rows.shape().k * left_tile).data(), left_tile, rows,
                     queries, 0);
    }
    Buffer<float> products(left_tile * right_tile);
    Buffer<float> all_scores(queries.size() * 2 * right_tile);
    for (Count tile = 0; tile * right_tile < items_.size(); ++tile) {
      const Range places = Range{0, items_.size()}.chunk(tile, right_tile);
      const auto items = std::span(items_).subspan(places.begin, places.size());
      for (std::size_t part = 0; part < parts; ++part) {
        const FactorTable& rows = search.queries[part];
        const std::size_t k = rows.shape().k;
        const float* packed = parts_[part][tile];
        kernels::multiply(query_tiles[part].data(), queries.size(), packed, k, products.data());
        for (Count i = 0; i < queries.size(); ++i) {
          const Count query = queries.begin + i;
          float* scores = &all_scores[parts > 1 ? i * 2 * right_tile : 0];
          search.scoring.add_scores({part, parts, search.scoring.numbers[part], rows.extras(query),
                                     packed + k * right_tile, &products[i * right_tile], scores});
          if (part + 1 == parts) offer_tile(search, query, scores, items);
        }
      }
    }
  }

  std::vector<RowNumber> items_;
  std::vector<ItemTiles> parts_;
};

}  // namespace

std::unique_ptr<ItemBlock> dense_block(const Scoring& scoring, std::vector<RowNumber> items) {
  return std::make_unique<DenseBlock>(scoring, std::move(items));
}

}  // namespace rankfold
