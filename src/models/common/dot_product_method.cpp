#include "models/common/dot_product_method.hpp"

namespace rankfold {

DotProductMethod::DotProductMethod(std::size_t factors, PerSide<bool> biases,
                                   const RatingSummary& data)
    : Method(PartLayout(factors)), k(factors), has_bias(biases), scale(data, biases.users) {
  layout.add_biases(biases);
  outcomes.scale = {.offset = scale.offset, .unit = scale.unit};
}

void DotProductMethod::add_evidence(const Pair& pair, std::span<double> evidence) const {
  evidence[0] = scale.within_scale(scale.rating(score(pair)));
}

// Scores are predictions before they are held within the scale, which would make the best tie.
void DotProductMethod::add_scores(const ScoreRun& run) const {
  const auto unit = static_cast<float>(scale.unit);
  const auto base = static_cast<float>(scale.rating(run.user_extras[bias_column]));
  for (std::size_t j = 0; j < run.count; ++j)
    run.scores[j] = base + unit * (run.products[j] + run.item_extras[j]);
}

}  // namespace rankfold
