// Bayesian ordinal factorisation by Gibbs sampling: BPMF (Salakhutdinov and Mnih 2008) with biases,
// thresholds per user, noise per user and item, and a prior mean from who rated what.

#include <numeric>

#include "core/error.hpp"
#include "models/als/als.hpp"
#include "models/bayes/posterior.hpp"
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

/// Among the numbers of a side, the precision of its time effects. It starts at the mean of its
/// prior.
constexpr std::string_view effect_precision = "time_precision";
constexpr PerSide<double> usual_effect_precision{30, 375};

/// Among them too, what the spread of the rows adds to the variance of an unknown one's scores.
constexpr std::string_view stranger_variance = "stranger_variance";

/// A few sweeps of variational ALS cost far less than those of the chain, and give it a head start.
std::unique_ptr<Method> head_start_for(const Choices& choices, RatingSummary data) {
  data.features = {};
  OptionReader reader(Options{option::cg_steps(2)});
  return variational_als({.rows = LeastSquaresOptions(reader, choices.k),
                          .bias = {true, true},
                          .time = false,
                          .seed = choices.seed})(data);
}

class Bayes final : public Posterior {
 public:
  Bayes(const Choices& choices, const RatingSummary& data)
      : Posterior(Constants(choices, data)),
        prior_tables_(choices.rated_prior ? add_prior_tables(layout) : PerSide<std::size_t>()),
        features_(data, layout) {
    if (choices.has_additions() || choices.in_windows || features_.has_any())
      head_start_ = head_start_for(choices, data);
    layout.numbers.declare(rating_precision, {head_start_ ? 2.5 : 1.5}, true);
    for (const Side side : both_sides) {
      RowPrior::declare(layout.numbers, side, choices.k);
      if (choices.time)
        layout.numbers.declare(name_for(side, effect_precision), {usual_effect_precision[side]});
      layout.numbers.declare(name_for(side, second_moments), {});
      layout.numbers.declare(name_for(side, stranger_variance), {0});
      footprint.half_sweeps.push_back(
          {side, layout.shape(other(side)), RowSampler::hop_bytes(constants, side)});
      if (choices.rated_prior)
        footprint.half_sweeps.push_back(RatedPrior::products(choices.k, side, products_per_sweep));
    }
    regimen = {.stages = {choices.in_windows ? Stages::Kind::windows : Stages::Kind::samples,
                          choices.parts},
               .training_error = "noise",
               .advice = fmt::format("try fewer {}", option::factors)};
    outcomes = {.levels = constants.levels.values(), .depend_on_time = choices.time};
    if (!constants.ordinal) outcomes.scale = {constants.scale.offset, constants.scale.unit};
    footprint.working_rows = RatedPrior::working_shape(choices.k);
    if (!head_start_) return;
    // A sweep needs three, and the head start four, one of which is in the place of any mean.
    const Count tables = choices.in_windows ? 3 : 4;
    footprint.working_tables = {tables, tables};
    // Its half-sweeps do not decide the plan, but have to fit its buffers.
    for (const HalfSweepCost& cost : head_start_->footprint.half_sweeps)
      footprint.half_sweeps.emplace_back(cost).times = 0;
  }

  [[nodiscard]] const FeaturePrior* feature_prior() const override { return &features_; }

  [[nodiscard]] std::string describe(const Numbers& numbers) const override {
    return features_.describe(numbers);
  }

  void initialise(Engine& engine, Part& part, std::uint32_t stage) const override {
    for (const Side side : both_sides) {
      randomise(engine, side, part[side], constants.seed, stage, 1);
      engine.for_each_row(side, [&](const Engine::OwnRow& row) {
        float* extras = part[side].extras(row.local);
        extras[precision] = 1;
        if (constants.has_bias) {
          extras[bias] = 0.3F * static_cast<float>(
                                    constants.random(Draw::start, side, {}, row.number).normal());
        }
        if (side == Side::users)
          std::ranges::copy(constants.shared_thresholds, extras + first_threshold);
      });
    }
    if (!head_start_) return;
    take_head_start(engine, part);
    for (const Side side : both_sides) {
      std::optional<RatedPrior> rated = rated_prior_of(engine, side, part);
      RowPrior(part.numbers, side)
          .fit(scatter(engine, side, part[side], rated, nullptr), starting_variance,
               constants.has_bias);
    }
  }

  [[nodiscard]] bool inherits_from(const Numbers& /*earlier*/) const override {
    return head_start_ && !features_.has_any();
  }

  void make_stranger(Side side, const Numbers& numbers, float* extras) const override {
    const double spread =
        numbers.at(rating_precision) * numbers.at(name_for(side, stranger_variance));
    extras[precision] = static_cast<float>(1 / (1 + spread));
  }

  SweepLoss sweep(Engine& engine, Part& part, Step step) const override {
    if (step.sweep == 0) constants.times.choose_days(engine, part[Side::users]);
    if (std::isnan(half_sweep(engine, Side::users, part, step))) return {NAN, NAN};
    const double squares = half_sweep(engine, Side::items, part, step);
    const auto ratings = static_cast<double>(engine.ratings());
    part.numbers.at(rating_precision) = constants.random(Draw::rating_noise, Side::users, step)
                                            .gamma(1 + ratings / 2, 1 + squares / 2);
    features_.place_unrated(engine, part, FeaturePrior::Purpose::ratings);
    // It changes slowly, and a chain that starts from noise has to settle first.
    if (step.sweep % 4 == 0) note_spread(engine, part);
    return {squares, constants.scale.unit * std::sqrt(squares / ratings)};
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
    if (side == Side::users) constants.times.choose_days(engine, part[side]);
    if (side == Side::items) {
      clear_rated_rows(engine, side, part[side]);
      engine.for_each_row(side, [&](const Engine::OwnRow& row) {
        if (row.ratings > 0) part[side].extras(row.local)[precision] = 1;
      });
    }
    constants.times.open(engine, side, part[side]);
    for (std::uint32_t sweep = 1; sweep <= chain_length; ++sweep) {
      loss.data += draw_rows(engine, side, part, {static_cast<std::uint32_t>(index + 1), sweep},
                             {shifts_of(rated), by_features ? &*by_features : nullptr}, true);
      if (constants.in_windows && sweep > settling_sweeps)
        add_rows_to_mean(engine, side, part[side], sweep - settling_sweeps, part.numbers, mean);
    }
    if (constants.in_windows) part[side] = std::move(mean);
    constants.times.close(engine, side, part[side]);
    return loss;
  }

 private:
  using Shifts = std::initializer_list<const Factors*>;

  /// Overwrites the vectors and biases of the rows, and of who rated what.
  void take_head_start(Engine& engine, Part& part) const {
    constexpr std::uint32_t sweeps = 12;
    const std::vector<TableSpec>& tables = head_start_->layout.tables;
    Part fit{.numbers = head_start_->layout.numbers};
    for (const TableSpec& table : tables)
      fit.tables.push_back(engine.make_factors(table.side, table.shape));
    head_start_->initialise(engine, fit, 0);
    for (std::uint32_t sweep = 0; sweep < sweeps; ++sweep)
      head_start_->sweep(engine, fit, {0, sweep});

    for (std::size_t t = 0; t < tables.size(); ++t) {
      const auto own = std::ranges::find(layout.tables, tables[t].name, &TableSpec::name);
      if (own == layout.tables.end()) continue;
      Factors& rows = part.tables[own - layout.tables.begin()];
      engine.for_each_row(tables[t].side, [&](const Engine::OwnRow& row) {
        std::copy_n(fit.tables[t].vector(row.local), rows.stride(), rows.vector(row.local));
        if (constants.has_bias) rows.bias(row.local) = fit.tables[t].bias(row.local);
      });
    }
  }

  /// Notes how widely the rows spread, and makes those without ratings as uncertain as that.
  void note_spread(const Engine& engine, Part& part) const {
    PerSide<double> variances = score_variances(engine, part);
    if (constants.ordinal) variances.users += threshold_spread * threshold_spread;
    for (const Side side : both_sides) {
      part.numbers.at(name_for(side, stranger_variance)) = variances[side];
      engine.for_each_row(side, [&](const Engine::OwnRow& row) {
        if (row.ratings == 0) make_stranger(side, part.numbers, part[side].extras(row.local));
      });
    }
  }

  [[nodiscard]] double draw_effect_precision(const Engine& engine, Side side, const Factors& rows,
                                             Step step) const {
    enum Sum : std::size_t { count, squares, sum_count };
    const std::vector<double> totals =
        engine.sum(sums_over(rows.size(), sum_count, [&](Count i, std::span<ExactSum> sums) {
          const std::span effects(rows.extras(i) + constants.times.first_effect(side),
                                  TimeEffects::slots);
          // They add up to zero, so one of them is not free.
          const auto in_use = std::ssize(effects) - std::ranges::count(effects, 0.0F);
          if (in_use > 0) sums[count] += static_cast<double>(in_use - 1);
          sums[squares] += std::inner_product(effects.begin(), effects.end(), effects.begin(), 0.0);
        }));
    return constants.random(Draw::effect_precision, side, step)
        .gamma(1 + totals[count] / 2, 1 / usual_effect_precision[side] + totals[squares] / 2);
  }

  static const Factors* shifts_of(const std::optional<RatedPrior>& rated) {
    return rated ? &rated->shifts() : nullptr;
  }

  std::optional<Factors> feature_shifts(const Engine& engine, Side side, Part& part,
                                        const std::optional<RatedPrior>& rated,
                                        std::optional<std::uint32_t> sweep) const {
    return features_.prior_shifts(engine, part, side,
                                  {sweep, RowPrior(part.numbers, side).mean(), shifts_of(rated)});
  }

  /// The moments of the rows that have ratings, less what shifts their prior means.
  Moments scatter(const Engine& engine, Side side, const Factors& rows,
                  std::optional<RatedPrior>& rated, const Factors* by_features) const {
    if (!rated && by_features == nullptr && engine.rated_rows(side) == engine.rows(side))
      return engine.moments(rows);
    Factors rest;
    if (!rated) {
      rest = engine.make_factors(side, {constants.k, 1});
      subtract_means(engine, side, rows, {}, {by_features}, rest);
    }
    Moments moments = engine.moments(rated ? rated->deviations(rows, {}, by_features) : rest);
    moments.rows = static_cast<double>(engine.rated_rows(side));
    return moments;
  }

  std::optional<RatedPrior> rated_prior_of(Engine& engine, Side side, Part& part) const {
    if (!constants.rated_prior) return std::nullopt;
    return std::make_optional<RatedPrior>(engine, side, part.tables[prior_tables_[side]]);
  }

  /// Overrelaxation serves means, and would only slow a chain that has yet to settle.
  [[nodiscard]] Relaxation at(Step step, Relaxation usual) const {
    return constants.in_windows && step.sweep >= settling_sweeps ? usual : Relaxation();
  }

  /// Draws one side's prior and then its rows, and returns their weighted squared residuals.
  double half_sweep(Engine& engine, Side side, Part& part, Step step) const {
    const RowPrior prior(part.numbers, side);
    std::optional<RatedPrior> rated = rated_prior_of(engine, side, part);
    const Factors* by_features = features_.shifts(part, side, step.sweep);
    constants.times.open(engine, side, part[side]);
    if (!head_start_ || step.sweep >= settling_sweeps) {
      const RowPrior::Evidence evidence{scatter(engine, side, part[side], rated, by_features),
                                        engine.rated_rows(side),
                                        rated ? engine.moments(rated->weights()) : Moments(),
                                        rated ? engine.rows(other(side)) : 0};
      prior.draw(evidence, constants.has_bias, constants.random(Draw::prior, side, step));
      if (constants.time)
        part.numbers.at(name_for(side, effect_precision)) =
            draw_effect_precision(engine, side, part[side], step);
    }
    if (rated)
      draw_weights(engine, constants, *rated, part[side], by_features, prior, step,
                   at(step, weight_relaxation));
    const std::optional<Factors> leaning = feature_shifts(engine, side, part, rated, step.sweep);
    const double squares =
        draw_rows(engine, side, part, step, {shifts_of(rated), leaning ? &*leaning : nullptr});
    features_.update(engine, part, side, step.sweep);
    constants.times.close(engine, side, part[side]);
    return squares;
  }

  double draw_rows(Engine& engine, Side side, Part& part, Step step, Shifts shifts,
                   bool draws_alike = false) const {
    const RowPrior prior(part.numbers, side);
    Conditions given{
        constants,
        side,
        step,
        static_cast<float>(part.numbers.at(rating_precision)),
        PointMap(prior.precision(), constants.k),
        FactorTable({constants.k, 1}, 1),
        shifts,
        constants.time ? static_cast<float>(part.numbers.at(name_for(side, effect_precision))) : 0,
        draws_alike,
        at(step, row_relaxation)};
    std::erase(given.shifts, nullptr);
    std::copy_n(prior.mean().begin(), constants.k, given.prior_mean.vector(0));
    given.prior_mean.bias(0) = static_cast<float>(prior.mean().back());
    return engine.half_sweep(side, part[other(side)], part[side], solvers_of<RowSampler>(given))
        .data;
  }

  PerSide<std::size_t> prior_tables_;
  FeaturePrior features_;
  std::unique_ptr<Method> head_start_;
};

MethodFactory read_bayes(OptionReader& reader, std::uint64_t seed) {
  Choices options{.k = reader.get(option::factors),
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
