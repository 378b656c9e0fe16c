#include "api/option_lists.hpp"
#include "models/registry.hpp"

namespace rankfold {
namespace {

OptionGroup model_group() {
  using namespace option;
  OptionGroup all =
      group("Model", {model, factors, lambda, weighting, bias, solver, cg_steps, step, nonnegative,
                      no_interest, levels, user_features, item_features, option::time, half_life});
  std::vector<std::string> names;
  for (const ModelKind& kind : model_kinds()) {
    names.push_back(kind.name);
    all.options.front().help += fmt::format("\n{}: {}", kind.name, kind.summary);
    std::ranges::transform(kind.own_options, std::back_inserter(all.options), described);
  }
  all.options.front().value = fmt::format("{}", fmt::join(names, "|"));
  return all;
}

OptionGroup lists_group() {
  using namespace option;
  return group("Lists", {links, link_weight, meaning(timeless, "", "Learn no trend from the times"),
                         trend_weight, recent_weight, repeat_weight});
}

std::vector<OptionGroup> training_groups(std::optional<OptionGroup> more = std::nullopt) {
  using namespace option;
  std::vector groups{
      group("Output", {output, overwrite, no_history, option::log}), model_group(), lists_group(),
      group("Training",
            {sweeps, tolerance, validation,
             meaning(include_seen, "", "Validate on pairs that are among the training ratings too"),
             holdout, patience, init, option::exchange, seed}),
      group("Checkpoints", {checkpoint_every, checkpoint_dir, time_limit, stop_after})};
  if (more) groups.push_back(std::move(*more));
  return groups;
}

}  // namespace

std::vector<OptionGroup> training_options(Call call) {
  using namespace option;
  switch (call) {
    case Call::train:
      return training_groups();
    case Call::tune:
      return training_groups(group("Search", {try_factors, trials, folds}));
    case Call::compare: {
      OptionGroup shared = model_group();
      shared.options.erase(shared.options.begin());
      return {
          group("Comparison",
                {models,
                 meaning(folds, "N", "Random folds (default: slices of time, or 5 without dates)"),
                 top, relevant_from}),
          shared, lists_group(), group("Training", {sweeps, tolerance, seed})};
    }
    case Call::dry_run:
      return training_groups(
          group("Planning", {meaning(users, "M", "Plan for stated counts instead, such as 1B"),
                             items, ratings, ranks, ranks_per_node, option::node_memory}));
    default:
      return {};
  }
}

}  // namespace rankfold
