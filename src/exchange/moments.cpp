#include "exchange/moments.hpp"

#include <numeric>

#include "core/parallel.hpp"
#include "exchange/row_fetch.hpp"
#include "solvers/normal_equations.hpp"

namespace rankfold {
namespace {

/// Sums over rows are taken in floating point within tiles of this many row numbers, and exactly
/// across tiles. The tiles do not depend on the ranks, so neither does the result.
constexpr Count tile_length = 512;

/// A factor's rows in whole tiles. A tile belongs to the owner of its first row, which fetches
/// the rest of it.
class RowTiles {
 public:
  struct Tile {
    const FactorTable& table;
    Range rows;
  };

  RowTiles(const Communicator& comm, const Factors& factors) : factors_(factors) {
    const Range own = factors.own();
    const Count total = factors.partition().total();
    rows_ =
        Range{0, total}.within({round_up(own.begin, tile_length), round_up(own.end, tile_length)});
    std::vector<RowNumber> shared;
    if (size() > 0 && rows_.end > own.end) {
      const Range last = rows_.chunk(size() - 1, tile_length);
      shared.resize(last.size());
      std::iota(shared.begin(), shared.end(), last.begin);
    }
    shared_ = fetch_rows(comm, factors, shared);
  }

  [[nodiscard]] std::size_t size() const { return divide_up(rows_.size(), tile_length); }

  Tile operator[](std::size_t index) const {
    const Range rows = rows_.chunk(index, tile_length);
    const Range own = factors_.own();
    if (rows.end > own.end) return {shared_, {0, rows.size()}};
    return {factors_, {rows.begin - own.begin, rows.end - own.begin}};
  }

 private:
  const Factors& factors_;
  Range rows_;
  FactorTable shared_;
};

/// Adds up the `width` terms that add(tile, sums) contributes for each tile on each rank.
std::vector<double> sum_tiles(const Communicator& comm, std::size_t tiles, std::size_t width,
                              const std::function<void(std::size_t, std::span<ExactSum>)>& add) {
  std::vector<std::vector<ExactSum>> sums(thread_count());
  sums[0].resize(width);
  parallel_for(tiles, [&](std::size_t tile, int thread) {
    sums[thread].resize(width);
    add(tile, sums[thread]);
  });
  for (std::size_t thread = 1; thread < sums.size(); ++thread) {
    for (std::size_t i = 0; i < sums[thread].size(); ++i) sums[0][i] += sums[thread][i];
  }
  return comm.sum(std::move(sums[0]));
}

/// Adds the upper triangle of Σ x xᵀ row by row, each row followed by its element of Σ x.
void add_moments(const RowTiles::Tile& tile, std::span<ExactSum> sums) {
  const std::size_t k = tile.table.shape().k;
  const std::size_t stride = tile.table.stride();
  Buffer<float> biases(tile_length);
  double bias_sum = 0;
  double bias_squares = 0;
  for (std::size_t j = 0; j < tile.rows.size(); ++j) {
    biases[j] = tile.table.extras(tile.rows.begin + j)[0];
    bias_sum += biases[j];
    bias_squares += double{biases[j]} * biases[j];
  }
  NormalEquations gram(k);
  gram.add(kernels::consecutive(tile.table.vector(tile.rows.begin), stride, tile.rows.size()),
           {.targets = biases.data()});
  gram.finish();

  auto sum = sums.begin();
  for (std::size_t i = 0; i < k; ++i) {
    for (std::size_t j = i; j < k; ++j) *sum++ += gram.matrix()(i, j);
    *sum++ += gram.right()[i];
    *sum++ += gram.cross()[i];
  }
  *sum++ += bias_squares;
  *sum += bias_sum;
}

}  // namespace

Moments moments_of(const Communicator& comm, const Factors& factors) {
  const std::size_t size = factors.shape().k + 1;
  const RowTiles tiles(comm, factors);
  const std::vector<double> packed = sum_tiles(
      comm, tiles.size(), size * (size + 3) / 2,
      [&](std::size_t tile, std::span<ExactSum> sums) { add_moments(tiles[tile], sums); });

  Moments moments{std::vector<double>(size), std::vector<double>(size * size)};
  auto value = packed.begin();
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = i; j < size; ++j) {
      moments.products[i * size + j] = moments.products[j * size + i] = *value++;
    }
    moments.sums[i] = *value++;
  }
  return moments;
}

std::vector<double> column_products_of(const Communicator& comm, const Factors& a,
                                       const Factors& b) {
  const std::size_t k = a.shape().k;
  const RowTiles left(comm, a);
  const RowTiles right(comm, b);
  return sum_tiles(comm, left.size(), k + 1, [&](std::size_t tile, std::span<ExactSum> sums) {
    const FactorTable& x = left[tile].table;
    const FactorTable& y = right[tile].table;
    std::array<float, max_factors + 1> partial{};
    const Range rows = left[tile].rows;
    for (Count i = rows.begin; i < rows.end; ++i) {
      const RowView first = x.row(i);
      const RowView second = y.row(i);
      for (std::size_t f = 0; f < k; ++f) partial[f] += first.vector[f] * second.vector[f];
      partial[k] += first.extras[0] * second.extras[0];
    }
    for (std::size_t f = 0; f <= k; ++f) sums[f] += partial[f];
  });
}

}  // namespace rankfold
