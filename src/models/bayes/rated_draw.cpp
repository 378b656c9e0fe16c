#include "models/bayes/rated_draw.hpp"

#include "core/parallel.hpp"

namespace rankfold::bayes {

void draw_weights(const Engine& engine, const Constants& constants, RatedPrior& rated,
                  const Factors& rows, const Factors* other_shifts, const RowPrior& prior,
                  Step step, Relaxation relaxation) {
  const PointMap map = prior.noise_map(constants.has_bias);
  // Each row of `table` gains noise of a `size`, and `times` its row of `source`.
  const auto add = [&](Side side, Factors& table, float size, Draw draw, float times,
                       const Factors& source) {
    const std::size_t stride = table.stride();
    PerThread<Buffer<float>> normals(stride);
    engine.for_each_row(side, [&](const Engine::OwnRow& row) {
      const PointRef out{table.vector(row.local), table.extras(row.local)};
      kernels::mix(times, source.vector(row.local), 1, out.vector, stride);
      *out.bias += times * source.bias(row.local);
      Random random = constants.random(draw, rated.side(), step, row.number);
      float* noise = normals[row.thread].data();
      draw_normals(random, noise, constants.k);
      kernels::scale(size, noise, noise, stride);
      map.add_product(noise, size * static_cast<float>(random.normal()), out);
    });
  };

  // B moves by the solution for its residual Fᵀ(X − μ − F B) − λ B, so a step of another reach
  // scales both terms of that.
  const auto lambda = static_cast<float>(prior.weight_precision());
  const float further = relaxation.reach() - 1;
  const float size = relaxation.reach() * relaxation.width();
  Factors& deviations = rated.deviations(rows, prior.mean(), other_shifts);
  add(rated.side(), deviations, size, Draw::row_noise, further, deviations);
  rated.regress(lambda, {.steps = weight_steps}, [&](Factors& right) {
    add(other(rated.side()), right, size * std::sqrt(lambda), Draw::weight_noise, -further * lambda,
        rated.weights());
  });
}

}  // namespace rankfold::bayes
