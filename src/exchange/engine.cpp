#include "exchange/engine.hpp"

#include <numeric>

#include "core/parallel.hpp"
#include "exchange/row_fetch.hpp"
#include "kernels/matrix.hpp"

namespace rankfold {
namespace {

/// Sums over rows are taken in floating point within groups of this many row numbers, and exactly
/// across groups. The groups do not depend on the ranks, so neither does the result.
constexpr Count group_length = 512;

/// A factor's rows in whole groups. A group belongs to the owner of its first row, which fetches
/// the rest of it.
class RowGroups {
 public:
  struct Group {
    const FactorTable& table;
    Range rows;
  };

  RowGroups(const Communicator& comm, const Factors& factors) : factors_(factors) {
    const Range own = factors.own();
    const Count total = factors.partition().total();
    rows_ = Range{0, total}.within(
        {round_up(own.begin, group_length), round_up(own.end, group_length)});
    std::vector<RowNumber> shared;
    if (size() > 0 && rows_.end > own.end) {
      const Range last = rows_.chunk(size() - 1, group_length);
      shared.resize(last.size());
      std::iota(shared.begin(), shared.end(), last.begin);
    }
    shared_ = fetch_rows(comm, factors, shared);
  }

  [[nodiscard]] std::size_t size() const { return divide_up(rows_.size(), group_length); }

  Group operator[](std::size_t index) const {
    const Range rows = rows_.chunk(index, group_length);
    const Range own = factors_.own();
    if (rows.end > own.end) return {shared_, {0, rows.size()}};
    return {factors_, {rows.begin - own.begin, rows.end - own.begin}};
  }

 private:
  const Factors& factors_;
  Range rows_;
  FactorTable shared_;
};

/// Adds up the `width` terms that add(group, sums) contributes for each group on each rank.
std::vector<double> sum_groups(const Communicator& comm, std::size_t groups, std::size_t width,
                               const std::function<void(std::size_t, std::span<ExactSum>)>& add) {
  std::vector<std::vector<ExactSum>> sums(thread_count());
  sums[0].resize(width);
  parallel_for(groups, [&](std::size_t group, int thread) {
    sums[thread].resize(width);
    add(group, sums[thread]);
  });
  for (std::size_t thread = 1; thread < sums.size(); ++thread) {
    for (std::size_t i = 0; i < sums[thread].size(); ++i) sums[0][i] += sums[thread][i];
  }
  return comm.sum(std::move(sums[0]));
}

/// Adds the upper triangle of Σ x xᵀ row by row, each row followed by its element of Σ x.
void add_moments(const RowGroups::Group& group, std::span<ExactSum> sums) {
  const std::size_t k = group.table.shape().k;
  const std::size_t stride = group.table.stride();
  Buffer<float> biases(group_length);
  double bias_sum = 0;
  double bias_squares = 0;
  for (std::size_t j = 0; j < group.rows.size(); ++j) {
    biases[j] = group.table.extras(group.rows.begin + j)[0];
    bias_sum += biases[j];
    bias_squares += double{biases[j]} * biases[j];
  }
  Buffer<float> space((stride + 2) * stride + kernels::gram_workspace(k));
  float* vectors = space.data() + stride * stride;
  const kernels::GramSums gram{{space.data(), k}, vectors, vectors + stride};
  kernels::add_gram(
      kernels::consecutive(group.table.vector(group.rows.begin), stride, group.rows.size()),
      {.targets = biases.data()}, gram, vectors + 2 * stride);

  auto sum = sums.begin();
  for (std::size_t i = 0; i < k; ++i) {
    for (std::size_t j = i; j < k; ++j) *sum++ += gram.matrix(i, j);
    *sum++ += gram.projected[i];
    *sum++ += gram.weighted[i];
  }
  *sum++ += bias_squares;
  *sum += bias_sum;
}

}  // namespace

Engine::Engine(const Communicator& comm, PerSide<const RatingMatrix*> ratings,
               PerSide<Partition> rows, Count budget)
    : comm_(comm),
      ratings_(ratings),
      rows_(std::move(rows)),
      rating_count_(comm.sum(ratings.users->size())),
      sweeper_(comm, budget) {}

Count Engine::ratings_above(float cut) const {
  const RatingMatrix& matrix = *ratings_.users;
  Count count = 0;
  for (Count at = 0; at < matrix.size(); ++at) count += matrix.values[at] > cut ? 1 : 0;
  return comm_.sum(count);
}

void Engine::for_each_row(Side side, const std::function<void(const OwnRow&)>& visit) const {
  const RatingMatrix& matrix = *ratings_[side];
  parallel_chunks(matrix.rows.size(), 256, [&](Range chunk, int thread) {
    for (Count i = chunk.begin; i < chunk.end; ++i) {
      visit({static_cast<RowNumber>(matrix.rows.begin + i), i, matrix.positions(i).size(), thread});
    }
  });
}

Moments Engine::moments(const Factors& factors) const {
  const std::size_t size = factors.shape().k + 1;
  const RowGroups groups(comm_, factors);
  const std::vector<double> packed = sum_groups(
      comm_, groups.size(), size * (size + 3) / 2,
      [&](std::size_t group, std::span<ExactSum> sums) { add_moments(groups[group], sums); });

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

std::vector<double> Engine::column_products(const Factors& a, const Factors& b) const {
  const std::size_t k = a.shape().k;
  const RowGroups left(comm_, a);
  const RowGroups right(comm_, b);
  return sum_groups(comm_, left.size(), k + 1, [&](std::size_t group, std::span<ExactSum> sums) {
    const FactorTable& x = left[group].table;
    const FactorTable& y = right[group].table;
    std::array<float, max_factors + 1> partial{};
    const Range rows = left[group].rows;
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
