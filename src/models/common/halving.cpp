#include "models/common/halving.hpp"

#include "core/parallel.hpp"

namespace rankfold {
namespace {

/// A smaller factor stays in the second-level cache as it is.
constexpr Count least_bytes = Count{1} << 20U;

/// A row has to be read so often to pay for its copy.
constexpr Count least_ratings_per_row = 10;

}  // namespace

Halving::Halving(std::size_t k, const RatingSummary& data) : k_(k) {
  const RowShape whole{k};
  if (kernels::halved(whole.stride()) == whole.stride()) return;
  for (const Side side : both_sides) {
    const Count rows = data.rows[side];
    if (rows * whole.bytes() > least_bytes && data.ratings >= least_ratings_per_row * rows)
      rows_[side] = rows;
  }
}

RowShape Halving::read_by(Side side, RowShape whole) const {
  return rows_[other(side)] > 0 ? RowShape{kernels::halved(whole.stride()), whole.extras} : whole;
}

Count Halving::bytes(std::size_t extras) const {
  return std::max(rows_.users, rows_.items) *
         RowShape{kernels::halved(kernels::padded(k_)), extras}.bytes();
}

RowLoss Halving::half_sweep(Engine& engine, Side side, const Factors& fixed, Factors& own,
                            const SolverFactory& solvers) const {
  if (rows_[other(side)] == 0) return engine.half_sweep(side, fixed, own, solvers);
  Factors copy = engine.make_factors(other(side), read_by(side, fixed.shape()));
  parallel_chunks(fixed.size(), 2048, [&](Range rows, int) {
    kernels::halve(fixed.vector(rows.begin), rows.size(), fixed.stride(), copy.vector(rows.begin));
    std::copy(fixed.extras(rows.begin), fixed.extras(rows.end), copy.extras(rows.begin));
  });
  return engine.half_sweep(side, copy, own, solvers);
}

}  // namespace rankfold
