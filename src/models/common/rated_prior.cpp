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

void subtract_means(const Engine& engine, Side side, const Factors& rows,
                    std::span<const double> mean, std::initializer_list<const Factors*> shifts,
                    Factors& out) {
  const Point centre = mean.empty() ? Point(rows.shape().k) : Point(mean);
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    scale_row(row.ratings > 0 ? 1 : 0, rows, out, row.local);
    if (row.ratings == 0) return;
    if (!mean.empty()) add_to_row(-1, centre.view(), out, row.local);
    for (const Factors* table : shifts) {
      if (table != nullptr) add_to_row(-1, table->row(row.local), out, row.local);
    }
  });
}

HalfSweepCost RatedPrior::products(std::size_t k, Side side, double times, const Halving& halving) {
  return {side, halving.read_by(side, working_shape(k)), NeighbourSum::hop_bytes(working_shape(k)),
          times};
}

RatedPrior::RatedPrior(Engine& engine, Side side, Factors& weights, const Halving& halving)
    : engine_(engine),
      side_(side),
      regression_({engine, side, false, inverse_root, halving}, weights) {
  const std::vector<double> squares = engine.column_products(weights, weights);
  if (std::ranges::any_of(squares, [](double square) { return square != 0; }))
    regression_.multiply(weights, regression_.fitted);
}

Factors& RatedPrior::deviations(const Factors& rows, std::span<const double> mean,
                                const Factors* other_shifts) {
  subtract_means(engine_, side_, rows, mean, {&shifts(), other_shifts}, regression_.by_row);
  return regression_.by_row;
}

void RatedPrior::regress(float lambda, Effort effort,
                         const std::function<void(Factors&)>& add_to_right) {
  Factors correlations = regression_.correlate();
  if (add_to_right) add_to_right(correlations);
  regression_.solve(std::move(correlations), {lambda}, effort);
}

}  // namespace rankfold
