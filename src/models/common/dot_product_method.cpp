#include "models/common/dot_product_method.hpp"

namespace rankfold {

DotProductMethod::DotProductMethod(std::size_t factors, PerSide<bool> biases,
                                   const RatingSummary& data)
    : k(factors), has_bias(biases), scale(data, biases.users) {
  own_traits.scale = {.offset = scale.offset, .unit = scale.unit};
}

std::vector<TableSpec> DotProductMethod::tables(std::size_t /*part*/) const {
  return {{"users", Side::users, {k, extras.users}}, {"items", Side::items, {k, extras.items}}};
}

double DotProductMethod::rating(const Pair& pair) const {
  return scale.within_scale(scale.rating(score(pair)));
}

void DotProductMethod::add_evidence(const Pair& pair, std::span<double> evidence) const {
  evidence[0] = rating(pair);
}

double DotProductMethod::loss(const Pair& pair, float truth) const {
  const double error = rating(pair) - truth;
  return error * error;
}

// Scores are predictions before they are held within the scale, which would make the best tie.
void DotProductMethod::add_scores(const ScoreRun& run) const {
  const auto unit = static_cast<float>(scale.unit);
  const auto base = static_cast<float>(scale.rating(run.user_extras[0]));
  for (std::size_t j = 0; j < run.count; ++j)
    run.scores[j] = base + unit * (run.products[j] + run.item_extras[j]);
}

std::vector<std::string> DotProductMethod::extra_names(Side side,
                                                       std::span<const double> /*shared*/) const {
  std::vector<std::string> names(extras[side]);
  if (has_bias[side] || names.size() > 1) names[0] = "bias";
  return names;
}

}  // namespace rankfold
