// Bayesian ordinal factorisation by Gibbs sampling: BPMF (Salakhutdinov and Mnih 2008) with biases,
// thresholds per user, noise per user and item, and a prior mean from who rated what.

#include "models/bayes/calibration.hpp"
#include "models/bayes/prediction.hpp"
#include "models/bayes/rated_draw.hpp"
#include "models/bayes/row_sampler.hpp"
#include "models/registry.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace bayes {
namespace {

constexpr CountOption samples_option{{.name = "samples",
                                      .value = "N",
                                      .fallback = "50",
                                      .least = 1,
                                      .most = 9999,
                                      .help = "bayes: the thinned samples that the model keeps"}};
constexpr Flag no_ordinal{
    {.name = "no-ordinal", .help = "bayes: Gaussian ratings instead of thresholds per user"}};
constexpr Flag no_noise{
    {.name = "no-noise", .help = "bayes: one noise level instead of one per user and item"}};
constexpr Flag no_rated_prior{
    {.name = "no-rated-prior", .help = "bayes: ignore who rated what in the prior"}};

std::vector<HalfSweepCost> half_sweeps_of(const Constants& constants) {
  std::vector<HalfSweepCost> costs;
  for (const Side side : both_sides) {
    costs.push_back({side, constants.shape(other(side)), RowSampler::hop_bytes(constants, side)});
    if (constants.rated_prior)
      costs.push_back(RatedPrior::products(constants.k, side, usual_products));
  }
  return costs;
}

class Bayes final : public Method {
 public:
  Bayes(const Options& options, const RatingSummary& data) : constants_(options, data) {
    own_traits = {.stages = in_samples(options.samples),
                  .training_error = "noise",
                  .advice = fmt::format("try fewer {}", option::factors),
                  .levels = constants_.levels.values(),
                  .scale = constants_.ordinal
                               ? Scale{}
                               : Scale{constants_.scale.offset, constants_.scale.unit},
                  .half_sweeps = half_sweeps_of(constants_),
                  .working_rows = RatedPrior::working_shape(options.k),
                  .working_tables = options.rated_prior ? PerSide<Count>{3, 3} : PerSide<Count>{}};
  }

  [[nodiscard]] std::vector<TableSpec> tables(std::size_t /*part*/) const override {
    std::vector<TableSpec> specs{{"users", Side::users, constants_.shape(Side::users)},
                                 {"items", Side::items, constants_.shape(Side::items)}};
    if (constants_.rated_prior) add_prior_tables(specs, constants_.k);
    return specs;
  }

  void initialise(Engine& engine, Part& part, std::uint32_t stage) const override {
    part.shared.assign(1 + 2 * RowPrior::size(constants_.k), 0);
    part.shared[rating_precision] = 1.5;
    for (const Side side : both_sides) {
      prior_of(part, side).weight_precision() = 0.2;
      randomise(engine, side, part[side], constants_.seed, stage, 1);
      engine.for_each_row(side, [&](const Engine::OwnRow& row) {
        float* extras = part[side].extras(row.local);
        extras[precision] = 1;
        if (constants_.has_bias) {
          extras[bias] = 0.3F * static_cast<float>(
                                    constants_.random(Draw::start, side, {}, row.number).normal());
        }
        if (side == Side::users)
          std::ranges::copy(constants_.shared_thresholds, extras + first_threshold);
      });
    }
  }

  SweepLoss sweep(Engine& engine, Part& part, Step step) const override {
    if (std::isnan(half_sweep(engine, Side::users, part, step))) return {NAN, NAN};
    const double squares = half_sweep(engine, Side::items, part, step);
    const auto ratings = static_cast<double>(engine.ratings());
    part.shared[rating_precision] = constants_.random(Draw::rating_noise, Side::users, step)
                                        .gamma(1 + ratings / 2, 1 + squares / 2);
    return {squares, constants_.scale.unit * std::sqrt(squares / ratings)};
  }

  // Each sample gets its own short chain, given that sample's other side and prior. Every row
  // takes the same random numbers, so that it depends on its ratings and not on who else is there.
  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const override {
    constexpr std::uint32_t chain_length = 20;
    std::optional<RatedPrior> rated;
    if (constants_.rated_prior) rated.emplace(engine, side, prior_table(part, side));
    RowLoss loss;
    for (std::uint32_t sweep = 0; sweep < chain_length; ++sweep) {
      loss.data += draw_rows(engine, side, part, {static_cast<std::uint32_t>(index + 1), sweep},
                             rated, true);
    }
    return loss;
  }

  [[nodiscard]] std::size_t evidence_size() const override {
    return bayes::evidence_size(constants_);
  }

  void add_evidence(const Pair& pair, std::span<double> evidence) const override {
    bayes::add_evidence(constants_, pair, evidence);
  }

  [[nodiscard]] Prediction predict(std::span<double> evidence) const override {
    return bayes::predict(constants_, evidence);
  }

  [[nodiscard]] double loss(const Pair& pair, float rating) const override {
    std::array<double, 2 * max_levels> space{};
    const auto evidence = std::span(space).first(evidence_size());
    add_evidence(pair, evidence);
    const double error = predict(evidence).value - rating;
    return error * error;
  }

  void add_scores(const ScoreRun& run) const override { bayes::add_scores(constants_, run); }

  [[nodiscard]] ScoreShape score_shape() const override {
    if (!constants_.ordinal) return {ScoreShape::Rises::with_biased_product, INFINITY, true};
    return {.highest = constants_.levels.values().back(), .has_ceilings = true};
  }

  [[nodiscard]] std::vector<Ceiling> ceilings(std::span<const PartLimits> parts) const override {
    return bayes::ceilings(constants_, parts);
  }

  [[nodiscard]] std::vector<Column> own_columns() const override {
    return {{"median", &Prediction::median}, {"sd", &Prediction::deviation}};
  }

  [[nodiscard]] std::vector<std::string> probability_columns() const override {
    std::vector<std::string> names;
    for (const float level : traits().levels) names.push_back(fmt::format("p{}", level));
    return names;
  }

  [[nodiscard]] std::size_t measure_count() const override { return calibration_sums; }

  void add_to_measures(float truth, const Prediction& prediction,
                       std::span<ExactSum> sums) const override {
    add_to_calibration(traits().levels, truth, prediction, sums);
  }

  void report_measures(std::span<const double> means, Report& report) const override {
    report.set("rmse_uses", "posterior mean");
    report.set("mae_uses", "posterior median");
    report.set("calibration", calibration(traits().levels, means));
  }

  [[nodiscard]] std::vector<std::string> extra_names(
      Side side, std::span<const double> /*shared*/) const override {
    std::vector<std::string> names{constants_.has_bias ? "bias" : "",
                                   constants_.noise ? "precision" : ""};
    while (names.size() < constants_.shape(side).extras) {
      names.push_back("threshold" + std::to_string(names.size() - first_threshold + 1));
    }
    return names;
  }

 private:
  [[nodiscard]] RowPrior prior_of(Part& part, Side side) const {
    const std::size_t first = 1 + static_cast<std::size_t>(side) * RowPrior::size(constants_.k);
    return {std::span(part.shared).subspan(first), constants_.k};
  }

  /// Draws one side's prior and then its rows, and returns their weighted squared residuals.
  double half_sweep(Engine& engine, Side side, Part& part, Step step) const {
    const RowPrior prior = prior_of(part, side);
    std::optional<RatedPrior> rated;
    if (constants_.rated_prior) rated.emplace(engine, side, prior_table(part, side));
    const RowPrior::Evidence evidence{
        engine.moments(rated ? rated->deviations(part[side]) : part[side]), engine.rows(side),
        rated ? engine.moments(rated->weights()) : Moments(), rated ? engine.rows(other(side)) : 0};
    prior.draw(evidence, constants_.has_bias, constants_.random(Draw::prior, side, step));
    if (rated) draw_weights(engine, constants_, *rated, part[side], prior, step);
    return draw_rows(engine, side, part, step, rated);
  }

  double draw_rows(Engine& engine, Side side, Part& part, Step step,
                   const std::optional<RatedPrior>& rated, bool draws_alike = false) const {
    const RowPrior prior = prior_of(part, side);
    Conditions given{constants_,
                     side,
                     step,
                     static_cast<float>(part.shared[rating_precision]),
                     PointMap(prior.precision(), constants_.k),
                     FactorTable({constants_.k, 1}, 1),
                     rated ? &rated->shifts() : nullptr,
                     draws_alike};
    std::copy_n(prior.mean().begin(), constants_.k, given.prior_mean.vector(0));
    given.prior_mean.extras(0)[0] = static_cast<float>(prior.mean().back());
    return engine.half_sweep(side, part[other(side)], part[side], solvers_of<RowSampler>(given))
        .data;
  }

  Constants constants_;
};

MethodFactory read_bayes(OptionReader& reader, std::uint64_t seed) {
  return factory_of<Bayes>(Options{.k = reader.get(option::factors),
                                   .has_bias = reader.choice(option::bias, {"none", "both"}) == 1,
                                   .ordinal = !reader.get(no_ordinal),
                                   .noise = !reader.get(no_noise),
                                   .rated_prior = !reader.get(no_rated_prior),
                                   .samples = narrow<std::uint32_t>(reader.get(samples_option)),
                                   .seed = seed});
}

}  // namespace
}  // namespace bayes

ModelKind bayes_kind() {
  return {
      .name = "bayes",
      .summary =
          "Bayesian ordinal factorisation: the most accurate, with uncertainty and nothing to tune",
      .converges = false,
      .own_options = {bayes::samples_option, bayes::no_ordinal, bayes::no_noise,
                      bayes::no_rated_prior},
      .defaults = {option::factors(32), option::sweeps(200)},
      .read = bayes::read_bayes};
}

}  // namespace rankfold
