#include "models/common/margin_model.hpp"

#include "core/error.hpp"

namespace rankfold {

MarginOptions::MarginOptions(SettingsReader& settings, std::uint64_t random_seed)
    : levels(Levels::read_option(settings)),
      weighting(read_weighting(settings)),
      bias(read_bias(settings)),
      seed(random_seed) {
  if (settings.choice("solver", {"cg", "gradient"}) == 0) {
    steps.conjugate = static_cast<int>(settings.count("cg-steps", 3, 1, 1000));
  } else if (settings.has("step")) {
    steps.length = static_cast<float>(settings.number("step", 0, 1e-30, largest_coefficient));
  } else {
    refuse("--solver gradient needs a step length, such as --step 0.002");
  }
}

Recipe MarginOptions::recipe(decltype(Recipe::build) build) const {
  if (steps.length > 0) return {1000, 1e-6, false, std::move(build)};
  return {30, 1e-4, false, std::move(build)};
}

MarginModel::MarginModel(const MarginOptions& margin_options, const RatingSummary& data)
    : options(margin_options),
      levels(Levels::choose(options.levels, data)),
      description{.training_error = "hinge loss",
                  .advice = options.steps.length > 0
                                ? "the objective rose; lower --step, or leave out --solver gradient"
                                : "raise --lambda",
                  .levels = levels.values(),
                  .predicts_levels = true} {}

void MarginModel::describe_half_sweeps(std::size_t stage) {
  const std::vector<TableSpec> specs = tables(stage);
  for (const Side side : both_sides) {
    description.half_sweeps.push_back(
        {side, specs[static_cast<std::size_t>(other(side))].shape,
         HingeSolver::hop_bytes(problem(side, {}, stage), options.steps)});
  }
}

RowLoss MarginModel::half_sweep(Engine& engine, Side side, Part& part, std::size_t stage,
                                HingeSteps steps) const {
  const HingeProblem rows = problem(side, part.shared, stage);
  return engine.half_sweep(side, part[other(side)], part[side],
                           solvers_of<HingeSolver>(rows, steps));
}

SweepLoss MarginModel::sweep(Engine& engine, Part& part, Step step) const {
  const RowLoss users = half_sweep(engine, Side::users, part, step.stage, options.steps);
  const RowLoss items = half_sweep(engine, Side::items, part, step.stage, options.steps);
  // Gradient steps give the objective at the start of the sweep, the other solver that at its end.
  const double data = options.steps.length > 0 ? users.data : items.data;
  const double objective = data + users.penalty + items.penalty;

  // The hinge's slope is bounded, so too long a step may bounce for ever instead of overflowing.
  double& least = part.shared[least_objective];
  least = step.sweep == 0 ? objective : std::min(least, objective);
  const bool has_diverged = options.steps.length > 0 && objective > 1.25 * least;
  return {has_diverged ? NAN : objective, data / static_cast<double>(engine.ratings())};
}

RowLoss MarginModel::fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const {
  constexpr int steps_to_converge = 50;
  return half_sweep(engine, side, part, index, {.conjugate = steps_to_converge});
}

}  // namespace rankfold
