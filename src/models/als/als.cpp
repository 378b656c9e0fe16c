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

  SweepLoss sweep(Engine& engine, Part& part, Step step) const override {
    // The axes move much at first, and then ever less. Those of both sides end up the same.
    const bool is_early = step.sweep < 2;
    const RowLoss users =
        half_sweep(engine, Side::users, part, is_early || std::has_single_bit(step.sweep));
    const RowLoss items = half_sweep(engine, Side::items, part, is_early);
    const double mean_square = std::max(items.data, 0.0) / static_cast<double>(engine.ratings());
    return {items.data + items.penalty + users.penalty, scale.unit * std::sqrt(mean_square)};
  }

  RowLoss fit_rows(Engine& engine, Side side, Part& part, std::size_t /*index*/) const override {
    return solve_least_squares(engine, side, part, options_.rows.exact(), problem_of(side));
  }

 private:
  static constexpr double default_lambda = 1.1;

  [[nodiscard]] LeastSquaresProblem problem_of(Side side) const {
    LeastSquaresProblem problem = rating_problem(k, scale, has_bias, side);
    problem.charges.ridge = penalty_;
    return problem;
  }

  /// A long row's Gram matrix is close to n times the fixed side's mean over all ratings. In that
  /// matrix's axes, its diagonal is a preconditioner with which one step does the work of three.
  RowLoss half_sweep(Engine& engine, Side side, Part& part, bool finds_axes) const {
    LeastSquaresProblem problem = problem_of(side);
    if (options_.rows.solver == LeastSquaresOptions::Solver::cg) {
      const Side fixed = other(side);
      if (finds_axes) {
        const Factors counts =
            engine.row_weights(fixed, [](Count n) { return static_cast<float>(n); });
        turn_to_axes(part, engine.moments(part[fixed], &counts));
      }
      problem.charges.curvature = Point(engine.mean_squares(fixed, part[fixed]));
      problem.charges.curvature.bias() = 1;
    }
    return solve_least_squares(engine, side, part, options_.rows, problem);
  }

  FixedOptions options_;

  Penalty penalty_{};
};

/// Where learning the regularisation has other defaults than a fixed penalty.
Options learning_defaults() {
  return {option::factors(32), option::cg_steps(2), option::tolerance(automatic)};
}

Options fixed_defaults() {
  return {{"factors", option::factors.fallback},
          option::cg_steps(1),
          {"tolerance", option::tolerance.fallback}};
}

MethodFactory read_als(OptionReader& reader, std::uint64_t seed) {
  const bool asks_for_penalty = reader.has(option::weighting) || reader.has(option::nonnegative);
  if (!asks_for_penalty) reader.use_defaults({option::lambda(automatic)});
  const bool learns = reader.is_word(option::lambda, automatic);
  if (!learns) reader.use_defaults(fixed_defaults());

  const AlsOptions options{.rows = LeastSquaresOptions(reader, reader.get(option::factors)),
                           .bias = read_bias(reader),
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
  if (settings.contains("nonnegative") ||
      (settings.contains("weighting") && settings["weighting"] != option::weighting.fallback))
    return {};
  const bool learns = settings.contains("lambda") && settings["lambda"] == automatic;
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

LeastSquaresProblem rating_problem(std::size_t k, const RatingScale& scale, PerSide<bool> has_bias,
                                   Side side) {
  const auto targets = [scale, has_biases = has_bias[other(side)]](const RowBlock& ratings,
                                                                   float* out) {
    const Block& block = ratings.block;
    ratings.read_ratings(out);
    scale.standardise(out, block.size());
    if (!has_biases) return;
    for (std::size_t j = 0; j < block.size(); ++j) out[j] -= block.extras(j)[0];
  };
  return {.k = k, .targets = targets, .has_bias = has_bias[side]};
}

ModelKind als_kind() {
  return {.name = "als",
          .summary =
              "alternating least squares that learns its own regularisation: fast, for any ratings",
          .defaults = learning_defaults(),
          .read = read_als,
          .rivals = rivals_of};
}

}  // namespace rankfold
