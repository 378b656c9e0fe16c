// Alternating least squares with weighted-λ regularisation (Zhou, Wilkinson, Schreiber and Pan
// 2008), with optional biases.

#include "models/als/als.hpp"

#include <bit>

#include "core/error.hpp"
#include "models/common/basis.hpp"
#include "rankfold/options/training.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

struct FixedOptions : AlsOptions {
  std::optional<double> lambda;
  Weighting weighting;
};

class Als final : public AlsMethod {
 public:
  Als(const FixedOptions& given, const RatingSummary& data) : AlsMethod(given, data) {
    if (options.rows.nonnegative) refuse_features(data, option::nonnegative());
    // Without biases, λ is the published one, which is in the ratings' own unit. Training still
    // works on scaled ratings, where dividing λ by the scale gives the same solution.
    const double lambda_unit = options.bias.users ? 1 : scale.unit;
    const double suited = options.bias.users
                              ? default_lambda
                              : default_lambda * std::max(data.deviation, 0.01 * scale.unit);
    const double lambda = given.lambda.value_or(equivalent_lambda(suited, given.weighting, data));
    penalty_ = {lambda / lambda_unit, given.weighting};
    regimen.advice = fmt::format("raise {}", option::lambda);
    regimen.hyperparameters = {{key_of(option::lambda), {lambda}}};
  }

  void initialise(Engine& engine, Part& part, std::uint32_t /*stage*/) const override {
    initialise_items(engine, part, options.rows, options.seed, 0.25);
    if (has_bias.items) return;
    // As published, each item's first factor starts as its mean rating.
    const PairTerms ratings{
        .term = [](RowView, RowView, float rating) { return rating; },
        .use =
            [&](const Row& row, double sum) {
              const double mean =
                  (sum / static_cast<double>(row.ratings) - scale.offset) / scale.unit;
              row.vector[0] = static_cast<float>(options.rows.nonnegative ? std::abs(mean) : mean);
            }};
    engine.half_sweep(Side::items, engine.make_factors(Side::users, {}), part[Side::items],
                      solvers_of<PairSum>(ratings));
  }

  SweepLoss sweep(Engine& engine, Part& part, Step step) const override {
    for (const Side side : both_sides) {
      if (step.sweep == 0) note_times(engine, side, part);
    }
    const RowLoss users = half_sweep(engine, Side::users, part, step.sweep);
    const RowLoss items = half_sweep(engine, Side::items, part, step.sweep);
    features.place_unrated(engine, part, FeaturePrior::Purpose::ratings);
    const double mean_square = std::max(items.data, 0.0) / rating_count(engine, part);
    return {items.data + items.penalty + users.penalty, scale.unit * std::sqrt(mean_square)};
  }

  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t /*index*/) const override {
    const std::optional<Factors> shifts = features.prior_shifts(engine, part, side, {});
    return fold_in_rows(engine, side, part, penalised(side, shifts));
  }

 private:
  static constexpr double default_lambda = 1.1;

  [[nodiscard]] LeastSquaresProblem penalised(Side side,
                                              const std::optional<Factors>& shifts) const {
    LeastSquaresProblem problem = problem_of(side, shifts);
    problem.charges.ridge = penalty_;
    return problem;
  }

  /// A long row's Gram matrix is close to n times the fixed side's mean over all ratings. In that
  /// matrix's axes, its diagonal is a preconditioner with which one step does the work of three.
  RowLoss half_sweep(Engine& engine, Side side, Part& part, std::uint32_t sweep) const {
    const Side fixed = other(side);
    const bool is_cg = options.rows.solver == LeastSquaresOptions::Solver::cg;
    // The axes move much at first, and then ever less. Those of both sides end up the same.
    if (is_cg && (sweep < 2 || (side == Side::users && std::has_single_bit(sweep)))) {
      const Factors counts = engine.rating_counts(fixed);
      turn_to_axes(part, engine.moments(part[fixed], &counts));
      features.place_unrated(engine, part, FeaturePrior::Purpose::ratings);
    }
    const std::optional<Factors> shifts = features.prior_shifts(engine, part, side, {sweep});
    LeastSquaresProblem problem = penalised(side, shifts);
    if (is_cg) {
      problem.charges.curvature = Point(engine.mean_squares(fixed, part[fixed]));
      problem.charges.curvature.bias() = 1;
    }
    return train_rows(engine, side, part, problem,
                      [&] { features.update(engine, part, side, sweep); });
  }

  Penalty penalty_{};
};

/// Where learning the regularisation has other defaults than a fixed penalty.
Options learning_defaults() {
  return {option::factors(32), option::cg_steps(1), option::tolerance(automatic)};
}

Options fixed_defaults() {
  return {{option::factors.name, option::factors.fallback},
          option::cg_steps(1),
          {option::tolerance.name, option::tolerance.fallback}};
}

MethodFactory read_als(OptionReader& reader, std::uint64_t seed) {
  const bool asks_for_penalty = reader.has(option::weighting) || reader.has(option::nonnegative);
  if (!asks_for_penalty) reader.use_defaults({option::lambda(automatic)});
  const bool learns = reader.is_word(option::lambda, automatic);
  if (!learns) reader.use_defaults(fixed_defaults());
  // Without a bias, the factors carry the mean, and one step is too few for short rows.
  const PerSide<bool> bias = read_bias(reader);
  if (!learns && !bias.users) reader.use_defaults({option::cg_steps(2)});

  const AlsOptions options{.rows = LeastSquaresOptions(reader, reader.get(option::factors)),
                           .bias = bias,
                           .time = reader.get(option::time),
                           .half_life = read_half_life(reader),
                           .seed = seed};
  if (!learns)
    return factory_of<Als>(
        FixedOptions{options, reader.find(option::lambda), read_weighting(reader)});
  if (reader.is_given(option::weighting) || options.rows.nonnegative) {
    refuse("{} and {} need a fixed penalty; give {} a number, or leave it out", option::weighting,
           option::nonnegative, option::lambda);
  }
  return variational_als(options);
}

/// A learned penalty and a fixed one compete, unless the options rule one of them out.
std::vector<Settings> rivals_of(Settings settings) {
  if (settings.contains(key_of(option::nonnegative)) ||
      (settings.contains(key_of(option::weighting)) &&
       settings[key_of(option::weighting)] != option::weighting.fallback))
    return {};
  const bool learns =
      settings.contains(key_of(option::lambda)) && settings[key_of(option::lambda)] == automatic;
  // Each takes its own defaults.
  const Options usual = learns ? learning_defaults() : fixed_defaults();
  for (const std::string& name : {key_of(option::cg_steps), key_of(option::tolerance)}) {
    if (settings.contains(name) && settings[name] == usual.given().at(name)) settings.erase(name);
  }
  settings.erase(key_of(option::lambda));
  if (settings.erase(key_of(option::weighting)) == 0)
    settings[key_of(option::weighting)] = option::weighting.fallback;
  return {settings};
}

}  // namespace

ModelKind als_kind() {
  return {.name = "als",
          .summary =
              "alternating least squares that learns its own regularisation: fast, for any ratings",
          .defaults = learning_defaults(),
          .read = read_als,
          .rivals = rivals_of};
}

}  // namespace rankfold
