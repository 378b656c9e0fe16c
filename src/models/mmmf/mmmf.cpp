// Fast maximum-margin matrix factorisation (Rennie and Srebro 2005): one score for a pair, cut into
// levels by the user's own thresholds. A user's extra q is minus threshold q, which makes it the
// bias of the question "is the rating above level q?".

#include <numbers>

#include "core/error.hpp"
#include "models/common/margin_method.hpp"
#include "models/registry.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

struct MmmfOptions {
  MarginOptions margin;
  std::size_t k;
  std::optional<double> lambda;
};

/// The constant score with the least loss at a cut, if the ratings were normal.
float usual_bias(float cut, const RatingSummary& data) {
  const double lead = (data.mean - cut) / std::max(data.deviation, 1e-30);
  const double minority = std::erfc(std::abs(lead) / std::numbers::sqrt2) / 2;
  return static_cast<float>(std::copysign(1 - minority / (1 - minority), lead));
}

class Mmmf final : public MarginMethod {
 public:
  Mmmf(const MmmfOptions& mmmf, const RatingSummary& data)
      : MarginMethod(mmmf.margin, data, mmmf.k),
        k_(mmmf.k),
        thresholds_(levels.size() - 1),
        lambda_(mmmf.lambda.value_or(equivalent_lambda(std::sqrt(static_cast<double>(thresholds_)),
                                                       options.weighting, data))) {
    for (const float cut : levels.cuts()) usual_biases_.push_back(usual_bias(cut, data));
    for (std::size_t q = 1; q <= thresholds_; ++q)
      layout.add_column(Side::users,
                        {fmt::format("minus_threshold{}", q), fmt::format("threshold{}", q)});
    layout.add_column(Side::items, {"bias", options.bias.items ? "bias" : ""});
    regimen.measure = Measure::mae;
    regimen.hyperparameters = {{key_of(option::lambda), {lambda_}}};
    // The more thresholds, the more of the objective is loss that no sweep removes.
    regimen.tolerance = 0.032 / std::pow(std::max(static_cast<double>(thresholds_), 4.0), 2);
    describe_half_sweeps(0);
  }

  void initialise(Engine& engine, Part& part, std::uint32_t stage) const override {
    randomise(engine, Side::items, part[Side::items], options.seed, stage, 0.5);
    engine.for_each_row(Side::users, [&](const Engine::OwnRow& row) {
      for (std::size_t q = 0; q < thresholds_; ++q) {
        part[Side::users].extras(row.local)[q] =
            static_cast<float>(thresholds_ - 1) / 2 - static_cast<float>(q);
      }
    });
  }

  void add_evidence(const Pair& pair, std::span<double> evidence) const override {
    evidence[0] = rating(pair);
  }

  [[nodiscard]] double loss(const Pair& pair, float truth) const override {
    return std::abs(rating(pair) - truth);
  }

  void add_scores(const ScoreRun& run) const override {
    for (std::size_t j = 0; j < run.count; ++j) {
      const float score = run.products[j] + run.item_extras[j];
      run.scores[j] = levels.score(levels[level_of(score, run.user_extras)], score);
    }
  }

  void restate_extras(Side side, const Numbers& /*numbers*/,
                      std::span<float> extras) const override {
    if (side == Side::users) std::ranges::transform(extras, extras.begin(), std::negate());
  }

 private:
  [[nodiscard]] std::size_t level_of(float score, const float* user_extras) const {
    return std::count_if(user_extras, user_extras + thresholds_,
                         [&](float bias) { return score + bias > 0; });
  }

  [[nodiscard]] float rating(const Pair& pair) const {
    const float product = kernels::dot(pair.user.vector, pair.item.vector, kernels::padded(k_));
    return levels[level_of(product + pair.item.bias(), pair.user.extras)];
  }

  [[nodiscard]] HingeProblem problem(Side side, const Numbers& /*numbers*/,
                                     std::size_t /*stage*/) const override {
    const auto terms = [this, side](const Block& block, const float* ratings, std::size_t plane,
                                    float* labels, float* bases) {
      const float cut = levels.cuts()[plane];
      const std::size_t extra = side == Side::users ? 0 : plane;
      for (std::size_t j = 0; j < block.size(); ++j) labels[j] = ratings[j] > cut ? 1 : -1;
      for (std::size_t j = 0; j < block.size(); ++j) bases[j] = block.extras(j)[extra];
    };
    // As published, the thresholds of all but short rows are not penalised.
    const bool has_thresholds = side == Side::users;
    return {.k = k_,
            .terms = terms,
            .planes = thresholds_,
            .biases = has_thresholds ? thresholds_ : std::size_t{options.bias.items},
            .penalty = {lambda_, options.weighting},
            .bias_share = has_thresholds ? 0.0F : 1.0F,
            .centres = has_thresholds ? usual_biases_ : std::vector<float>()};
  }

  std::size_t k_;
  std::size_t thresholds_;
  double lambda_;
  std::vector<float> usual_biases_;
};

MethodFactory read_mmmf(OptionReader& reader, std::uint64_t seed) {
  const MmmfOptions options{.margin = MarginOptions(reader, seed),
                            .k = reader.get(option::factors),
                            .lambda = reader.find(option::lambda)};
  if (!options.margin.bias.users) {
    refuse("{} does not apply to {}, whose thresholds are the users' biases", option::bias("none"),
           option::model("mmmf"));
  }
  return factory_of<Mmmf>(options);
}

}  // namespace

ModelKind mmmf_kind() {
  return {.name = "mmmf",
          .summary = "fast maximum-margin factorisation with thresholds per user",
          .defaults = {option::cg_steps(2), option::tolerance(automatic)},
          .read = read_mmmf};
}

}  // namespace rankfold
