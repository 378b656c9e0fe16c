// Bayesian ordinal factorisation by Gibbs sampling: BPMF (Salakhutdinov and Mnih 2008) with biases,
// thresholds per user, noise per user and item, and a prior mean from who rated what.

#include "core/error.hpp"
#include "models/bayes/calibration.hpp"
#include "models/bayes/effect_precision.hpp"
#include "models/bayes/head_start.hpp"
#include "models/bayes/prediction.hpp"
#include "models/bayes/rated_draw.hpp"
#include "models/bayes/row_sampler.hpp"
#include "models/bayes/window_mean.hpp"
#include "models/common/feature_prior.hpp"
#include "models/registry.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace bayes {
namespace {

constexpr CountOption windows_option{{.name = "windows",
                                      .value = "N",
                                      .fallback = "8",
                                      .least = 1,
                                      .most = 9999,
                                      .help = "bayes: keep the means over so many runs of sweeps"}};
constexpr CountOption samples_option{{.name = "samples",
                                      .value = "N",
                                      .least = 1,
                                      .most = 9999,
                                      .help = "bayes: keep so many thinned samples instead"}};
constexpr Flag no_ordinal{
    {.name = "no-ordinal", .help = "bayes: Gaussian ratings instead of thresholds per user"}};
constexpr Flag no_noise{
    {.name = "no-noise", .help = "bayes: one noise level instead of one per user and item"}};
constexpr Flag no_rated_prior{
    {.name = "no-rated-prior", .help = "bayes: ignore who rated what in the prior"}};

/// After a head start or a warm start, the rows lack the spread of a sample, and a prior that was
/// drawn from them would take long to widen again. So the first sweeps hold the priors.
constexpr std::uint32_t settling_sweeps = 4;

/// What a head start adds to each factor's variance, so that none is switched off.
constexpr double starting_variance = 0.02;

constexpr Relaxation row_relaxation{-0.7F};
constexpr Relaxation weight_relaxation{-0.5F};

std::vector<HalfSweepCost> half_sweeps_of(const Constants& constants) {
  std::vector<HalfSweepCost> costs;
  for (const Side side : both_sides) {
    costs.push_back({side, constants.shape(other(side)), RowSampler::hop_bytes(constants, side)});
    if (constants.rated_prior)
      costs.push_back(RatedPrior::products(constants.k, side, products_per_sweep));
  }
  return costs;
}

class Bayes final : public Method {
 public:
  Bayes(const Options& options, const RatingSummary& data)
      : constants_(options, data),
        features_(data,
                  {.k = options.k,
                   .first_table = both_sides.size() * (options.rated_prior ? 2 : 1),
                   .first_number = prior_numbers() + (options.time ? both_sides.size() : 0)}) {
    own_traits = {.stages = (options.in_windows ? in_windows : in_samples)(options.parts),
                  .training_error = "noise",
                  .advice = fmt::format("try fewer {}", option::factors),
                  .levels = constants_.levels.values(),
                  .scale = constants_.ordinal
                               ? Scale{}
                               : Scale{constants_.scale.offset, constants_.scale.unit},
                  .half_sweeps = half_sweeps_of(constants_),
                  .working_rows = RatedPrior::working_shape(options.k)};
    own_traits.predicts_by_time = options.time;
    if (!options.has_additions() && !options.in_windows && !features_.has_any()) return;
    head_start_.emplace(constants_, data);
    // A sweep needs three, and the head start four, one of which is in the place of any mean.
    const Count tables = options.in_windows ? 3 : 4;
    own_traits.working_tables = {tables, tables};
    std::ranges::copy(head_start_->half_sweeps(), std::back_inserter(own_traits.half_sweeps));
  }

  [[nodiscard]] std::vector<TableSpec> tables(std::size_t /*part*/) const override {
    std::vector<TableSpec> specs{{"users", Side::users, constants_.shape(Side::users)},
                                 {"items", Side::items, constants_.shape(Side::items)}};
    if (constants_.rated_prior) add_prior_tables(specs, constants_.k);
    features_.add_tables(specs);
    return specs;
  }

  [[nodiscard]] const FeaturePrior* feature_prior() const override { return &features_; }

  [[nodiscard]] std::string describe(std::span<const double> shared) const override {
    return features_.describe(shared);
  }

  void initialise(Engine& engine, Part& part, std::uint32_t stage) const override {
    part.shared.assign(features_.numbers_end(), 0);
    part.shared[rating_precision] = head_start_ ? 2.5 : 1.5;
    for (const Side side : both_sides) {
      prior_of(part, side).weight_precision() = 0.8;
      if (constants_.time) effect_precision(part, side) = usual_effect_precision[side];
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
    if (!head_start_) return;
    head_start_->apply(engine, part);
    for (const Side side : both_sides) {
      std::optional<RatedPrior> rated = rated_prior_of(engine, side, part);
      prior_of(part, side)
          .fit(scatter(engine, side, part[side], rated, nullptr), starting_variance,
               constants_.has_bias);
    }
  }

  void take_over(std::span<const double> earlier, Part& part) const override {
    if (head_start_ && !features_.has_any() && earlier.size() >= prior_numbers())
      std::copy_n(earlier.begin(), prior_numbers(), part.shared.begin());
  }

  SweepLoss sweep(Engine& engine, Part& part, Step step) const override {
    if (step.sweep == 0) constants_.times.choose_days(engine, part[Side::users]);
    if (std::isnan(half_sweep(engine, Side::users, part, step))) return {NAN, NAN};
    const double squares = half_sweep(engine, Side::items, part, step);
    const auto ratings = static_cast<double>(engine.ratings());
    part.shared[rating_precision] = constants_.random(Draw::rating_noise, Side::users, step)
                                        .gamma(1 + ratings / 2, 1 + squares / 2);
    features_.place_unrated(engine, part, FeaturePrior::Purpose::ratings);
    return {squares, constants_.scale.unit * std::sqrt(squares / ratings)};
  }

  void add_to_mean(const Engine& engine, const Part& latest, Count count,
                   Part& mean) const override {
    bayes::add_to_mean(engine, latest, count, mean);
    features_.place_unrated(engine, mean, FeaturePrior::Purpose::ratings);
  }

  // Each part gets its own short chain, given that part's other side and prior. Every row
  // takes the same random numbers, so that it depends on its ratings and not on who else is there.
  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const override {
    constexpr std::uint32_t chain_length = 20;
    const std::optional<RatedPrior> rated = rated_prior_of(engine, side, part);
    RowLoss loss;
    Factors mean;
    const std::optional<Factors> by_features = feature_shifts(engine, side, part, rated, {});
    if (side == Side::users) constants_.times.choose_days(engine, part[side]);
    if (side == Side::items) {
      clear_rated_rows(engine, side, part[side]);
      engine.for_each_row(side, [&](const Engine::OwnRow& row) {
        if (row.ratings > 0) part[side].extras(row.local)[precision] = 1;
      });
    }
    constants_.times.open(engine, side, part[side]);
    for (std::uint32_t sweep = 1; sweep <= chain_length; ++sweep) {
      loss.data += draw_rows(engine, side, part, {static_cast<std::uint32_t>(index + 1), sweep},
                             {shifts_of(rated), by_features ? &*by_features : nullptr}, true);
      if (constants_.in_windows && sweep > settling_sweeps)
        add_rows_to_mean(engine, side, part[side], sweep - settling_sweeps, part.shared, mean);
    }
    if (constants_.in_windows) part[side] = std::move(mean);
    constants_.times.close(engine, side, part[side]);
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
    std::vector<std::string> names{constants_.has_bias || constants_.time ? "bias" : "",
                                   constants_.noise ? "precision" : ""};
    for (std::size_t q = 1; q <= constants_.thresholds(side); ++q)
      names.push_back(fmt::format("threshold{}", q));
    names.resize(constants_.shape(side).extras);
    return names;
  }

 private:
  using Shifts = std::initializer_list<const Factors*>;

  /// The shared numbers start with the ratings' precision and the rows' priors.
  [[nodiscard]] std::size_t prior_numbers() const { return 1 + 2 * RowPrior::size(constants_.k); }

  [[nodiscard]] double& effect_precision(Part& part, Side side) const {
    return part.shared[prior_numbers() + static_cast<std::size_t>(side)];
  }

  static const Factors* shifts_of(const std::optional<RatedPrior>& rated) {
    return rated ? &rated->shifts() : nullptr;
  }

  std::optional<Factors> feature_shifts(const Engine& engine, Side side, Part& part,
                                        const std::optional<RatedPrior>& rated,
                                        std::optional<std::uint32_t> sweep) const {
    return features_.prior_shifts(engine, part, side,
                                  {sweep, prior_of(part, side).mean(), shifts_of(rated)});
  }

  /// The moments of the rows that have ratings, less what shifts their prior means.
  Moments scatter(const Engine& engine, Side side, const Factors& rows,
                  std::optional<RatedPrior>& rated, const Factors* by_features) const {
    if (!rated && by_features == nullptr && engine.rated_rows(side) == engine.rows(side))
      return engine.moments(rows);
    Factors rest;
    if (!rated) {
      rest = engine.make_factors(side, {constants_.k, 1});
      subtract_means(engine, side, rows, {}, {by_features}, rest);
    }
    Moments moments = engine.moments(rated ? rated->deviations(rows, {}, by_features) : rest);
    moments.rows = static_cast<double>(engine.rated_rows(side));
    return moments;
  }

  [[nodiscard]] RowPrior prior_of(Part& part, Side side) const {
    const std::size_t first = 1 + static_cast<std::size_t>(side) * RowPrior::size(constants_.k);
    return {std::span(part.shared).subspan(first), constants_.k};
  }

  std::optional<RatedPrior> rated_prior_of(Engine& engine, Side side, Part& part) const {
    if (!constants_.rated_prior) return std::nullopt;
    return std::make_optional<RatedPrior>(engine, side, prior_table(part, side));
  }

  /// Overrelaxation serves means, and would only slow a chain that has yet to settle.
  [[nodiscard]] Relaxation at(Step step, Relaxation usual) const {
    return constants_.in_windows && step.sweep >= settling_sweeps ? usual : Relaxation();
  }

  /// Draws one side's prior and then its rows, and returns their weighted squared residuals.
  double half_sweep(Engine& engine, Side side, Part& part, Step step) const {
    const RowPrior prior = prior_of(part, side);
    std::optional<RatedPrior> rated = rated_prior_of(engine, side, part);
    const Factors* by_features = features_.shifts(part, side, step.sweep);
    constants_.times.open(engine, side, part[side]);
    if (!head_start_ || step.sweep >= settling_sweeps) {
      const RowPrior::Evidence evidence{scatter(engine, side, part[side], rated, by_features),
                                        engine.rated_rows(side),
                                        rated ? engine.moments(rated->weights()) : Moments(),
                                        rated ? engine.rows(other(side)) : 0};
      prior.draw(evidence, constants_.has_bias, constants_.random(Draw::prior, side, step));
      if (constants_.time)
        effect_precision(part, side) =
            draw_effect_precision(engine, constants_, side, part[side], step);
    }
    if (rated)
      draw_weights(engine, constants_, *rated, part[side], by_features, prior, step,
                   at(step, weight_relaxation));
    const std::optional<Factors> leaning = feature_shifts(engine, side, part, rated, step.sweep);
    const double squares =
        draw_rows(engine, side, part, step, {shifts_of(rated), leaning ? &*leaning : nullptr});
    features_.update(engine, part, side, step.sweep);
    constants_.times.close(engine, side, part[side]);
    return squares;
  }

  double draw_rows(Engine& engine, Side side, Part& part, Step step, Shifts shifts,
                   bool draws_alike = false) const {
    const RowPrior prior = prior_of(part, side);
    Conditions given{constants_,
                     side,
                     step,
                     static_cast<float>(part.shared[rating_precision]),
                     PointMap(prior.precision(), constants_.k),
                     FactorTable({constants_.k, 1}, 1),
                     shifts,
                     constants_.time ? static_cast<float>(effect_precision(part, side)) : 0,
                     draws_alike,
                     at(step, row_relaxation)};
    std::erase(given.shifts, nullptr);
    std::copy_n(prior.mean().begin(), constants_.k, given.prior_mean.vector(0));
    given.prior_mean.extras(0)[0] = static_cast<float>(prior.mean().back());
    return engine.half_sweep(side, part[other(side)], part[side], solvers_of<RowSampler>(given))
        .data;
  }

  Constants constants_;
  FeaturePrior features_;
  std::optional<HeadStart> head_start_;
};

MethodFactory read_bayes(OptionReader& reader, std::uint64_t seed) {
  Options options{.k = reader.get(option::factors),
                  .has_bias = reader.choice(option::bias, {"none", "both"}) == 1,
                  .ordinal = !reader.get(no_ordinal),
                  .noise = !reader.get(no_noise),
                  .rated_prior = !reader.get(no_rated_prior),
                  .time = reader.get(option::time),
                  .seed = seed};
  if (reader.is_given(windows_option) && reader.is_given(samples_option))
    refuse("give {} or {}, not both", windows_option, samples_option);
  // As published, BPMF keeps samples.
  options.in_windows =
      reader.is_given(windows_option) ||
      (!reader.has(samples_option) && (reader.has(windows_option) || options.has_additions()));
  if (!options.in_windows) reader.use_defaults({samples_option(50), option::sweeps(200)});
  options.parts =
      narrow<std::uint32_t>(reader.get(options.in_windows ? windows_option : samples_option));
  return factory_of<Bayes>(options);
}

}  // namespace
}  // namespace bayes

ModelKind bayes_kind() {
  return {
      .name = "bayes",
      .summary =
          "Bayesian ordinal factorisation: the most accurate, with uncertainty and nothing to tune",
      .converges = false,
      .own_options = {bayes::windows_option, bayes::samples_option, bayes::no_ordinal,
                      bayes::no_noise, bayes::no_rated_prior},
      .defaults = {option::factors(32), option::sweeps(90)},
      .read = bayes::read_bayes};
}

}  // namespace rankfold
