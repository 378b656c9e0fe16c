#include "models/method.hpp"

#include "models/common/feature_prior.hpp"
#include "models/common/rows.hpp"
#include "solvers/point.hpp"

namespace rankfold {

SweepLoss Method::whole_sweep(Engine& engine, Part& part, Step step) const {
  const SweepLoss loss = sweep(engine, part, step);
  if (counting() != nullptr) return loss;
  for (const Side side : both_sides) {
    const bool are_placed = feature_prior() != nullptr && feature_prior()->has(side);
    if (are_placed || engine.rated_rows(side) == engine.rows(side)) continue;
    // In lists, the average item is a popular one.
    const Point mean = side == Side::items && regimen.measure == Measure::ndcg
                           ? Point(part[side].shape().k)
                           : Point(engine.column_means(part[side], engine.rating_counts(side)));
    engine.for_each_row(side, [&](const Engine::OwnRow& row) {
      if (row.ratings > 0) return;
      std::copy_n(mean.vector(), part[side].stride(), part[side].vector(row.local));
      part[side].bias(row.local) = mean.bias();
    });
  }
  return loss;
}

void Method::add_evidence(const Pair& pair, std::span<double> evidence) const {
  evidence[0] = score_of(pair, layout.shape(Side::users).k);
}

double Method::loss(const Pair& pair, float rating) const {
  std::array<double, 2 * max_levels> space;
  const auto evidence = std::span(space).first(evidence_size());
  std::ranges::fill(evidence, 0);
  add_evidence(pair, evidence);
  const double error = predict(evidence).value - rating;
  return error * error;
}

void Method::add_scores(const ScoreRun& run) const {
  std::copy_n(run.products, run.count, run.scores);
}

}  // namespace rankfold
