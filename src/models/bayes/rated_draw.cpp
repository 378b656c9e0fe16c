#include "models/bayes/rated_draw.hpp"

#include "core/parallel.hpp"

namespace rankfold::bayes {

void draw_weights(const Engine& engine, const Constants& constants, RatedPrior& rated,
                  const Factors& rows, const RowPrior& prior, Step step) {
  const PointMap map = prior.noise_map(constants.has_bias);
  const auto add_noise = [&](Side side, Factors& table, float size, Draw draw) {
    PerThread<Buffer<float>> normals(table.stride());
    engine.for_each_row(side, [&](const Engine::OwnRow& row) {
      Random random = constants.random(draw, rated.side(), step, row.number);
      float* noise = normals[row.thread].data();
      draw_normals(random, noise, constants.k);
      kernels::scale(size, noise, noise, table.stride());
      map.add_product(noise, size * static_cast<float>(random.normal()),
                      {table.vector(row.local), table.extras(row.local)});
    });
  };

  const auto lambda = static_cast<float>(prior.weight_precision());
  add_noise(rated.side(), rated.deviations(rows, prior.mean()), 1, Draw::row_noise);
  rated.regress(lambda, {.steps = 20, .share = 1e-2}, [&](Factors& right) {
    add_noise(other(rated.side()), right, std::sqrt(lambda), Draw::weight_noise);
  });
}

}  // namespace rankfold::bayes
