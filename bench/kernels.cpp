// The kernels on one thread, by number of factors.

#include <benchmark/benchmark.h>

#include "core/buffer.hpp"
#include "core/random.hpp"
#include "kernels/matrix.hpp"
#include "kernels/normal.hpp"

namespace rankfold::kernels {
namespace {

Buffer<float> noise(std::size_t count) {
  Buffer<float> values(count);
  Random({}).fill_uniform(values);
  return values;
}

/// A row of 1,024 ratings among 10,000 fixed rows.
struct Row {
  std::size_t k;
  std::size_t stride = padded(k);
  Buffer<float> table = noise(10000 * stride);
  Buffer<float> targets = noise(1024);
  std::vector<RowNumber> index = std::vector<RowNumber>(1024);
  Buffer<float> matrix{stride * stride};
  Buffer<float> vectors{3 * stride};
  Buffer<float> wrapped{wrapped_size(k)};
  Buffer<float> workspace{gram_workspace(k)};

  explicit Row(const benchmark::State& state) : k(state.range(0)) {
    Random random({});
    for (RowNumber& row : index) row = random.below(10000);
  }

  [[nodiscard]] Gathered gathered() const { return {table.data(), stride, index}; }

  void add_to_matrix() {
    const GramSums sums{{matrix.data(), k}, wrapped.data(), &vectors[0], &vectors[stride]};
    add_gram(gathered(), {.targets = targets.data()}, sums, workspace.data());
    unwrap_gram(sums);
  }
};

template <class Work>
void measure(benchmark::State& state, std::size_t operations, Work work) {
  for ([[maybe_unused]] auto iteration : state) work();
  state.counters["flops"] = {static_cast<double>(operations),
                             benchmark::Counter::kIsIterationInvariantRate};
}

void gram(benchmark::State& state) {
  Row row(state);
  measure(state, row.index.size() * row.k * (row.k + 1), [&] { row.add_to_matrix(); });
}

void cholesky_and_solve(benchmark::State& state) {
  Row row(state);
  row.add_to_matrix();
  Buffer<float> values(row.matrix.size());
  Buffer<float> inverses(row.stride);
  const Square factor{values.data(), row.k};
  measure(state, row.k * row.k * row.k / 3, [&] {
    clear(factor);
    add_square(factor, row.matrix.data());
    std::copy_n(row.targets.data(), row.k, &row.vectors[0]);
    cholesky(factor, inverses.data());
    solve_lower(factor, inverses.data(), &row.vectors[0], &row.vectors[row.stride]);
    solve_upper(factor, inverses.data(), &row.vectors[row.stride], &row.vectors[2 * row.stride]);
  });
}

void conjugate_gradient_pass(benchmark::State& state) {
  Row row(state);
  const Terms terms{.targets = row.targets.data(), .constants = row.targets.data()};
  float total = 0;
  LaneSum objective;
  measure(state, 4 * row.index.size() * row.k, [&] {
    add_residuals(row.gathered(), terms, row.table.data(), 0,
                  {row.vectors.data(), &total, &objective});
  });
}

void score_tile(benchmark::State& state) {
  const std::size_t k = state.range(0);
  const Buffer<float> left = noise(k * left_tile);
  const Buffer<float> right = noise(k * right_tile);
  Buffer<float> out(left_tile * right_tile);
  measure(state, 2 * k * out.size(),
          [&] { multiply(left.data(), left_tile, right.data(), k, out.data()); });
}

void truncated_normals(benchmark::State& state) {
  const Buffer<float> lower(1024);
  const Buffer<float> upper = noise(1024);
  Buffer<float> draws(1024);
  Random random({});
  for ([[maybe_unused]] auto iteration : state) {
    random.fill_uniform(draws);
    truncated_normal(lower.data(), upper.data(), draws.size(), draws.data());
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(draws));
}

void by_factors(benchmark::internal::Benchmark* cases) {
  for (const int k : {16, 32, 64, 100, 128}) cases->Arg(k);
}

BENCHMARK(gram)->Apply(by_factors);
BENCHMARK(cholesky_and_solve)->Apply(by_factors);
BENCHMARK(conjugate_gradient_pass)->Apply(by_factors);
BENCHMARK(score_tile)->Apply(by_factors);
BENCHMARK(truncated_normals);

}  // namespace
}  // namespace rankfold::kernels
