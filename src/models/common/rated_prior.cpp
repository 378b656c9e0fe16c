#include "models/common/rated_prior.hpp"

#include <cmath>

#include "solvers/point.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

float inverse_root(const Engine::OwnRow& row) {
  return 1 / std::sqrt(static_cast<float>(std::max(row.ratings, Count{1})));
}

}  // namespace

HalfSweepCost RatedPrior::products(std::size_t k, Side side, double times) {
  return {side, working_shape(k), NeighbourSum::hop_bytes(working_shape(k)), times};
}

RatedPrior::RatedPrior(Engine& engine, Side side, Factors& weights)
    : engine_(engine), side_(side), regression_({engine, side, false, inverse_root}, weights) {
  regression_.multiply(weights, regression_.fitted);
}

Factors& RatedPrior::deviations(const Factors& rows, std::span<const double> mean,
                                const Factors* other_shifts) {
  const Point centre = mean.empty() ? Point(rows.shape().k) : Point(mean);
  Factors& result = regression_.by_row;
  engine_.for_each_row(side_, [&](const Engine::OwnRow& row) {
    scale_row(row.ratings > 0 ? 1 : 0, rows, result, row.local);
    if (row.ratings == 0) return;
    if (!mean.empty()) add_to_row(-1, centre.view(), result, row.local);
    add_to_row(-1, shifts().row(row.local), result, row.local);
    if (other_shifts != nullptr) add_to_row(-1, other_shifts->row(row.local), result, row.local);
  });
  return result;
}

void RatedPrior::regress(float lambda, Effort effort,
                         const std::function<void(Factors&)>& add_to_right) {
  Factors correlations = regression_.correlate();
  if (add_to_right) add_to_right(correlations);
  regression_.solve(std::move(correlations), {lambda}, effort);
}

}  // namespace rankfold
