#include "models/common/margin_method.hpp"

#include "core/error.hpp"
#include "rankfold/options/training.hpp"

namespace rankfold {
namespace {

constexpr std::string_view least_objective = "least_objective";

}  // namespace

MarginOptions::MarginOptions(OptionReader& reader, std::uint64_t random_seed)
    : levels(Levels::read_option(reader)),
      weighting(read_weighting(reader)),
      bias(read_bias(reader)),
      seed(random_seed) {
  if (reader.choice(option::solver, {"cg", "gradient"}) == 0) {
    steps.conjugate = narrow<int>(reader.get(option::cg_steps));
    return;
  }
  const auto length = reader.find(option::step);
  if (!length)
    refuse("{} needs a step length, such as {}", option::solver("gradient"), option::step(0.002));
  steps.length = static_cast<float>(*length);
  reader.use_defaults({option::sweeps(1000), option::tolerance(1e-6)});
}

MarginMethod::MarginMethod(const MarginOptions& margin_options, const RatingSummary& data,
                           std::size_t k)
    : Method(PartLayout(k)), options(margin_options), levels(Levels::choose(options.levels, data)) {
  layout.numbers.declare(least_objective, {0});
  regimen = {.training_error = "hinge loss",
             .advice = options.steps.length > 0
                           ? fmt::format("the objective rose; lower {}, or leave out {}",
                                         option::step, option::solver("gradient"))
                           : fmt::format("raise {}", option::lambda)};
  outcomes = {.levels = levels.values(), .are_levels = true};
}

void MarginMethod::describe_half_sweeps(std::size_t stage) {
  const std::vector<TableSpec> specs = tables(stage);
  for (const Side side : both_sides) {
    footprint.half_sweeps.push_back(
        {side, table_of(specs, other(side)).shape,
         HingeSolver::hop_bytes(problem(side, layout.numbers, stage), options.steps)});
  }
}

RowLoss MarginMethod::half_sweep(Engine& engine, Side side, Part& part, std::size_t stage,
                                 HingeSteps steps) const {
  HingeProblem rows = problem(side, part.numbers, stage);
  // A row with a rating or two would fit their noise. The published models, which have no item
  // biases, leave it so.
  if (options.bias.items) rows.short_length = 10;
  return engine.half_sweep(side, part[other(side)], part[side],
                           solvers_of<HingeSolver>(rows, steps));
}

SweepLoss MarginMethod::sweep(Engine& engine, Part& part, Step step) const {
  const RowLoss users = half_sweep(engine, Side::users, part, step.stage, options.steps);
  const RowLoss items = half_sweep(engine, Side::items, part, step.stage, options.steps);
  // Gradient steps give the objective at the start of the sweep, the other solver that at its end.
  const double data = options.steps.length > 0 ? users.data : items.data;
  const double objective = data + users.penalty + items.penalty;

  // The hinge's slope is bounded, so too long a step may bounce for ever instead of overflowing.
  double& least = part.numbers.at(least_objective);
  least = step.sweep == 0 ? objective : std::min(least, objective);
  const bool has_diverged = options.steps.length > 0 && objective > 1.25 * least;
  return {has_diverged ? NAN : objective, data / static_cast<double>(engine.ratings())};
}

RowLoss MarginMethod::fit_rows(Engine& engine, Side side, Part& part, std::size_t index) const {
  constexpr int steps_to_converge = 50;
  if (side == Side::items) clear_rated_rows(engine, side, part[side]);
  return half_sweep(engine, side, part, index, {.conjugate = steps_to_converge});
}

}  // namespace rankfold
