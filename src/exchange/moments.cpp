#include "exchange/moments.hpp"

#include <cmath>
#include <numeric>

#include "core/parallel.hpp"
#include "exchange/row_fetch.hpp"
#include "solvers/normal_equations.hpp"

namespace rankfold {
namespace {

/// Sums over rows are taken in floating point within tiles of this many row numbers, and exactly
/// across tiles. The tiles do not depend on the ranks, so neither does the result.
constexpr Count tile_length = 512;

/// A factor's rows in whole tiles. A tile belongs to the owner of its first row, and the next
/// ranks send it the rest.
class RowTiles {
 public:
  struct Tile {
    const FactorTable& table;
    Range rows;
  };

  RowTiles(const Communicator& comm, const Factors& factors) : factors_(factors) {
    const Range own = factors.own();
    const Partition& owners = factors.partition();
    rows_ = Range{0, owners.total()}.within(
        {round_up(own.begin, tile_length), round_up(own.end, tile_length)});
    RowTransfer transfer(comm);
    if (const Range head = own.within({0, rows_.begin}); !head.empty())
      transfer.send_rows(owners.owner(own.begin / tile_length * tile_length), factors,
                         {0, head.size()});
    if (size() > 0 && rows_.end > own.end) {
      const Range last = rows_.chunk(size() - 1, tile_length);
      shared_.reshape(factors.shape(), last.size());
      copy_rows(factors, {last.begin - own.begin, own.size()}, shared_, 0);
      for (Count row = own.end; row < last.end;) {
        const int owner = owners.owner(row);
        const Count end = std::min(last.end, owners.range(owner).end);
        transfer.receive_rows(owner, shared_, {row - last.begin, end - last.begin});
        row = end;
      }
    }
    transfer.wait();
  }

  [[nodiscard]] std::size_t k() const { return factors_.shape().k; }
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

/// The weight of each row in a tile.
class TileWeights {
 public:
  TileWeights(const Communicator& comm, const Factors* weights) {
    if (weights != nullptr) tiles_.emplace(comm, *weights);
  }

  /// Null for ones. The numbers are in `space`.
  const float* of(std::size_t index, std::span<float, tile_length> space) const {
    if (!tiles_) return nullptr;
    const RowTiles::Tile tile = (*tiles_)[index];
    std::copy_n(tile.table.extras(tile.rows.begin), tile.rows.size(), space.begin());
    return space.data();
  }

 private:
  std::optional<RowTiles> tiles_;
};

/// The upper triangle of Σ y yᵀ, where y is a row's vector, its first extra and a one.
///
/// An ExactSum for each element would take gigabytes at the largest k. But no element is larger
/// than the root of the product of two on the diagonal. So each tile's sum is rounded to a whole
/// multiple of 2^−50 of that bound, and doubles add such numbers without error, in any order.
class GridSums {
 public:
  explicit GridSums(std::span<const double> diagonal) : size_(diagonal.size()) {
    for (const double element : diagonal)
      scales_.push_back(std::ldexp(1.0, 24 - std::ilogb(std::sqrt(element) + 1e-15)));
    sums_.resize(size_ * (size_ + 1) / 2);
  }

  /// Adds to row i, from column `first` on.
  void add(std::size_t i, std::size_t first, std::span<const float> terms) {
    constexpr double rounder = 0x1.8p52;
    double* sums = &sums_[place(i, first)];
    const double* scales = &scales_[first];
    const double own = scales_[i];
    for (std::size_t j = 0; j < terms.size(); ++j)
      sums[j] += (terms[j] * own * scales[j] + rounder) - rounder;
  }

  void add_to(std::span<Count> totals, Range some) const {
    for (Count at = some.begin; at < some.end; ++at)
      totals[at] += static_cast<Count>(static_cast<std::int64_t>(sums_[at]));
  }

  [[nodiscard]] double value(std::span<const Count> totals, std::size_t i, std::size_t j) const {
    const auto total = static_cast<std::int64_t>(totals[place(std::min(i, j), std::max(i, j))]);
    return static_cast<double>(total) / (scales_[i] * scales_[j]);
  }

  [[nodiscard]] std::size_t elements() const { return sums_.size(); }

 private:
  [[nodiscard]] std::size_t place(std::size_t i, std::size_t j) const {
    return i * size_ - i * (i + 1) / 2 + j;
  }

  std::size_t size_;
  std::vector<double> scales_;
  std::vector<double> sums_;
};

/// One thread's share of moments_of().
struct MomentSums {
  explicit MomentSums(std::span<const double> diagonal)
      : k(diagonal.size() - 2), gram(k), sums(diagonal) {}

  void add(const RowTiles::Tile& tile, const float* weights) {
    alignas(64) std::array<float, tile_length> biases{};
    double bias_squares = 0;
    for (std::size_t j = 0; j < tile.rows.size(); ++j) {
      const float bias = tile.table.extras(tile.rows.begin + j)[0];
      biases[j] = weights != nullptr ? weights[j] * bias : bias;
      bias_squares += double{biases[j]} * bias;
    }
    gram.clear();
    gram.add(kernels::consecutive(tile.table.vector(tile.rows.begin), tile.table.stride(),
                                  tile.rows.size()),
             {weights, biases.data()});
    gram.finish();
    for (std::size_t i = 0; i < k; ++i) {
      sums.add(i, i, {&gram.matrix()(i, i), k - i});
      sums.add(i, k, std::array{gram.right()[i], gram.cross()[i]});
    }
    sums.add(k, k, std::array{static_cast<float>(bias_squares), gram.bias_right});
  }

  std::size_t k;
  NormalEquations gram;
  GridSums sums;
};

/// This rank's share of the sums.
std::vector<ExactSum> sum_products(const RowTiles& left, const RowTiles* right,
                                   const TileWeights& tile_weights) {
  const std::size_t k = left.k();
  PerThread<std::vector<ExactSum>> sums;
  parallel_for(left.size(), [&](std::size_t tile, int thread) {
    sums[thread].resize(k + 2);
    const FactorTable& x = left[tile].table;
    const FactorTable* y = right != nullptr ? &(*right)[tile].table : nullptr;
    const Range rows = left[tile].rows;
    alignas(64) std::array<float, tile_length> space{};
    const float* weight = tile_weights.of(tile, space);
    Buffer<float> partial(x.stride());
    kernels::add_column_products(
        {x.vector(rows.begin), y != nullptr ? y->vector(rows.begin) : nullptr, weight}, rows.size(),
        x.stride(), partial.data());
    for (std::size_t f = 0; f < k; ++f) sums[thread][f] += partial[f];

    double extras = 0;
    double ones = 0;
    for (Count i = rows.begin; i < rows.end; ++i) {
      const double times = weight != nullptr ? weight[i - rows.begin] : 1;
      extras += times * x.bias(i) * (y != nullptr ? y->bias(i) : 1);
      ones += times;
    }
    sums[thread][k] += extras;
    sums[thread][k + 1] += ones;
  });
  std::vector<ExactSum> totals(k + 2);
  for (int thread = 0; thread < thread_count(); ++thread) {
    for (std::size_t f = 0; f < sums[thread].size(); ++f) totals[f] += sums[thread][f];
  }
  return totals;
}

}  // namespace

Moments moments_of(const Communicator& comm, const Factors& factors, const Factors* weights) {
  const std::size_t size = factors.shape().k + 1;
  const RowTiles tiles(comm, factors);
  const TileWeights tile_weights(comm, weights);
  const std::vector<double> diagonal = comm.sum(sum_products(tiles, &tiles, tile_weights));
  Moments moments{std::vector<double>(size, NAN), std::vector<double>(size * size, NAN),
                  diagonal.back()};
  if (!std::isfinite(std::accumulate(diagonal.begin(), diagonal.end(), 0.0))) return moments;

  std::vector<std::unique_ptr<MomentSums>> shares(thread_count());
  shares[0] = std::make_unique<MomentSums>(diagonal);
  parallel_for(tiles.size(), [&](std::size_t tile, int thread) {
    alignas(64) std::array<float, tile_length> space{};
    if (!shares[thread]) shares[thread] = std::make_unique<MomentSums>(diagonal);
    shares[thread]->add(tiles[tile], tile_weights.of(tile, space));
  });

  const GridSums& grid = shares[0]->sums;
  std::vector<Count> totals(grid.elements());
  parallel_chunks(totals.size(), 1024, [&](Range some, int) {
    for (const auto& share : shares) {
      if (share) share->sums.add_to(totals, some);
    }
  });
  comm.sum_in_place(totals);
  parallel_chunks(size, 64, [&](Range rows, int) {
    for (Count i = rows.begin; i < rows.end; ++i) {
      for (std::size_t j = 0; j < size; ++j)
        moments.products[i * size + j] = grid.value(totals, i, j);
      moments.sums[i] = grid.value(totals, i, size);
    }
  });
  return moments;
}

std::vector<double> column_products_of(const Communicator& comm,
                                       std::span<const ColumnProduct> products) {
  std::vector<ExactSum> sums;
  for (const auto& [a, b, weights] : products) {
    const RowTiles left(comm, *a);
    std::optional<RowTiles> other;
    const RowTiles* right = b == a ? &left : b != nullptr ? &other.emplace(comm, *b) : nullptr;
    std::ranges::copy(sum_products(left, right, TileWeights(comm, weights)),
                      std::back_inserter(sums));
  }
  return comm.sum(std::move(sums));
}

double moments_bytes(std::size_t k, int threads) {
  return static_cast<double>(k * k) * (12 + 8 * threads);
}

}  // namespace rankfold
