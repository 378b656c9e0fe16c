// Alternating least squares with weighted-λ regularisation (Zhou, Wilkinson, Schreiber and Pan
// 2008), with optional biases.

#include "models/als/als.hpp"

#include "core/error.hpp"
#include "rankfold/options/training.hpp"
#include "solvers/row_sums.hpp"

namespace rankfold {
namespace {

struct FixedOptions : AlsOptions {
  std::optional<double> lambda;
  Weighting weighting;
};

class Als final : public DotProductMethod {
 public:
  Als(const FixedOptions& options, const RatingSummary& data)
      : DotProductMethod(options.rows.k, options.bias, data), options_(options) {
    // Without biases, λ is the published one, which is in the ratings' own unit. Training still
    // works on scaled ratings, where dividing λ by the scale gives the same solution.
    const double lambda_unit = options.bias.users ? 1 : scale.unit;
    const double suited = options.bias.users
                              ? default_lambda
                              : default_lambda * std::max(data.deviation, 0.01 * scale.unit);
    const double lambda =
        options.lambda.value_or(equivalent_lambda(suited, options.weighting, data));
    penalty_ = {lambda / lambda_unit, options.weighting};
    own_traits.advice = fmt::format("raise {}", option::lambda);
    own_traits.hyperparameters = {{"lambda", {lambda}}};
    own_traits.half_sweeps = options.rows.half_sweeps();
    own_traits.fold_in_half_sweeps = options.rows.exact().half_sweeps();
  }

  void initialise(Engine& engine, Part& part, std::uint32_t /*stage*/) const override {
    initialise_items(engine, part, options_.rows, options_.seed, 0.25);
    if (has_bias.items) return;
    // As published, each item's first factor starts as its mean rating.
    const PairTerms ratings{
        .term = [](RowView, RowView, float rating) { return rating; },
        .use =
            [&](const Row& row, double sum) {
              const double mean =
                  (sum / static_cast<double>(row.ratings) - scale.offset) / scale.unit;
              row.vector[0] = static_cast<float>(options_.rows.nonnegative ? std::abs(mean) : mean);
            }};
    engine.half_sweep(Side::items, engine.make_factors(Side::users, {}), part[Side::items],
                      solvers_of<PairSum>(ratings));
  }

  SweepLoss sweep(Engine& engine, Part& part, Step /*step*/) const override {
    const RowLoss users = solve(engine, Side::users, part, options_.rows);
    const RowLoss items = solve(engine, Side::items, part, options_.rows);
    const double mean_square = std::max(items.data, 0.0) / static_cast<double>(engine.ratings());
    return {items.data + items.penalty + users.penalty, scale.unit * std::sqrt(mean_square)};
  }

  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t /*index*/) const override {
    return solve(engine, side, part, options_.rows.exact());
  }

 private:
  static constexpr double default_lambda = 1.1;

  RowLoss solve(Engine& engine, Side side, Part& part, const LeastSquaresOptions& rows) const {
    return solve_least_squares(engine, side, part, rows,
                               {.k = rows.k,
                                .targets = rating_targets(scale),
                                .penalty = penalty_,
                                .has_bias = has_bias[side]});
  }

  FixedOptions options_;

  Penalty penalty_{};
};

constexpr const char* learned = "auto";

/// Where learning the regularisation has other defaults than a fixed penalty.
Options learning_defaults() {
  return {option::factors(32), option::cg_steps(2), option::tolerance("auto")};
}

Options fixed_defaults() {
  return {{"factors", option::factors.fallback},
          {"cg-steps", option::cg_steps.fallback},
          {"tolerance", option::tolerance.fallback}};
}

MethodFactory read_als(OptionReader& reader, std::uint64_t seed) {
  const bool asks_for_penalty = reader.has(option::weighting) || reader.has(option::nonnegative);
  if (!asks_for_penalty) reader.use_defaults({option::lambda(learned)});
  const bool learns = reader.is_word(option::lambda, learned);
  if (!learns) reader.use_defaults(fixed_defaults());

  const AlsOptions options{
      .rows = LeastSquaresOptions(reader), .bias = read_bias(reader), .seed = seed};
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
  if (settings.contains("nonnegative") ||
      (settings.contains("weighting") && settings["weighting"] != option::weighting.fallback))
    return {};
  const bool learns = settings.contains("lambda") && settings["lambda"] == learned;
  // Each takes its own defaults.
  const Options usual = learns ? learning_defaults() : fixed_defaults();
  for (const char* name : {"cg-steps", "tolerance"}) {
    if (settings.contains(name) && settings[name] == usual.given().at(name)) settings.erase(name);
  }
  settings.erase("lambda");
  if (settings.erase("weighting") == 0) settings["weighting"] = option::weighting.fallback;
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
