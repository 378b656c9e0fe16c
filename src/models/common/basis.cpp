#include "models/common/basis.hpp"

#include "core/parallel.hpp"

namespace rankfold {

void transform(FactorTable& table, const kernels::LinearMap& map) {
  RANKFOLD_ASSERT(table.shape().k == map.k());
  PerThread<Buffer<float>> space(map.workspace());
  parallel_chunks(table.size(), kernels::LinearMap::most_rows, [&](Range rows, int thread) {
    map.apply(table.vector(rows.begin), rows.size(), space[thread].data());
  });
}

std::vector<double> turn_to_axes(Part& part, const Moments& moments) {
  const std::size_t k = moments.sums.size() - 1;
  kernels::Eigensystem axes = kernels::eigensystem_of(moments.products, k, k + 1);
  for (Factors& table : part.tables) transform(table, axes.vectors);
  for (double& value : axes.values) value = std::max(value, 0.0);
  return std::move(axes.values);
}

}  // namespace rankfold
