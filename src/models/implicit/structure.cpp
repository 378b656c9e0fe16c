#include "models/implicit/structure.hpp"

#include <numeric>

#include "models/common/rows.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

struct Product {
  Factors rows;
  double count_squares;  ///< Σ n² over the other side.
  double turning_back;   ///< Σ (Σ C²)², over the rows and within each.
};

/// C or Cᵀ times the vectors of `probes`, for the rows of `side`.
Product centred_product(Engine& engine, Side side, Factors probes) {
  const auto pairs = static_cast<double>(engine.ratings());
  const Factors counts = engine.rating_counts(other(side));
  std::copy_n(counts.extras(0), counts.size(), probes.extras(0));
  const std::vector<double> weighted = engine.moments(probes, &counts).sums;

  Product product{engine.make_factors(side, structure_shape), weighted.back(), 0};
  engine.half_sweep(side, probes, product.rows, solvers_of<NeighbourSum>(structure_shape));
  engine.for_each_row(side, [&](const Engine::OwnRow& row) {
    const double share = static_cast<double>(row.ratings) / pairs;
    for (std::size_t d = 0; d < structure_shape.k; ++d)
      product.rows.vector(row.local)[d] -= static_cast<float>(share * weighted[d]);
    float& extra = product.rows.bias(row.local);
    extra = static_cast<float>(share * (pairs - 2 * extra + share * product.count_squares));
  });
  product.turning_back = engine.column_products(product.rows, product.rows).back();
  return product;
}

}  // namespace

double structure_of(Engine& engine, std::uint64_t seed) {
  // For random signs z, the mean of |CᵀC z|² is the sum that is wanted (Hutchinson 1990).
  Factors signs = engine.make_factors(Side::items, structure_shape);
  randomise(engine, Side::items, signs, seed, 1, 1);
  engine.for_each_row(Side::items, [&](const Engine::OwnRow& row) {
    for (float& value : std::span(signs.vector(row.local), signs.stride()))
      value = std::copysign(1.0F, value);
  });
  Product users = centred_product(engine, Side::users, std::move(signs));
  const Product items = centred_product(engine, Side::items, std::move(users.rows));
  const std::vector<double> squares = engine.column_products(items.rows, items.rows);
  const double walks = std::accumulate(squares.begin(), squares.end() - 1, 0.0) / structure_shape.k;

  const auto pairs = static_cast<double>(engine.ratings());
  const double noise = std::max(users.turning_back + items.turning_back - pairs, 1.0);
  const double popularity = users.count_squares * items.count_squares / (pairs * pairs);
  return std::max(walks - noise, 0.0) * (1 / noise + 0.1 / (popularity * popularity));
}

}  // namespace rankfold
