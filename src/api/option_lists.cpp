// Which call takes which options, and their help.

#include "api/states.hpp"
#include "core/hash.hpp"

namespace rankfold {
namespace {

static_assert(option::factors.most == max_factors && option::ranks.most == bucket_count &&
              option::most_rows == no_row - 1);

/// Such as " (default 64; bayes 32)".
std::string defaults_of(const OptionInfo& option) {
  if (option.fallback.empty()) return {};
  std::string text = fmt::format(" (default {}", option.fallback);
  for (const ModelKind& kind : model_kinds()) {
    const Settings& own = kind.defaults.given();
    if (const auto found = own.find(std::string(option.name)); found != own.end())
      text += fmt::format("; {} {}", kind.name, found->second);
  }
  return text + ")";
}

OptionDescription described(const OptionInfo& option) {
  std::string help(option.help);
  help.insert(std::min(help.find('\n'), help.size()), defaults_of(option));
  return {.name = std::string(option.name),
          .type = option.type,
          .is_list = option.is_list,
          .value = std::string(option.value),
          .help = help};
}

/// The option with what one call has to say about it, in place of its help and default.
OptionInfo meaning(OptionInfo option, std::string_view value, std::string_view help) {
  option.value = value;
  option.help = help;
  option.fallback = {};
  return option;
}

OptionGroup group(std::string title, std::initializer_list<OptionInfo> options) {
  OptionGroup made{.title = std::move(title)};
  std::ranges::transform(options, std::back_inserter(made.options), described);
  return made;
}

OptionGroup model_group() {
  using namespace option;
  OptionGroup all = group("Model", {model, factors, lambda, weighting, bias, solver, cg_steps, step,
                                    nonnegative, no_interest, levels});
  std::vector<std::string> names;
  for (const ModelKind& kind : model_kinds()) {
    names.push_back(kind.name);
    all.options.front().help += fmt::format("\n{}: {}", kind.name, kind.summary);
    std::ranges::transform(kind.own_options, std::back_inserter(all.options), described);
  }
  all.options.front().value = fmt::format("{}", fmt::join(names, "|"));
  return all;
}

std::vector<OptionGroup> training_groups(std::optional<OptionGroup> more = std::nullopt) {
  using namespace option;
  std::vector groups{
      group("Output", {output, overwrite, no_history, option::log}), model_group(),
      group("Training",
            {sweeps, tolerance, validation, holdout, patience, init, option::exchange, seed}),
      group("Checkpoints", {checkpoint_every, checkpoint_dir, time_limit, stop_after})};
  if (more) groups.push_back(std::move(*more));
  return groups;
}

}  // namespace

std::vector<OptionGroup> options_of(Call call) {
  using namespace option;
  switch (call) {
    case Call::context:
      return {group("General", {threads, memory, instruction_set, quiet})};
    case Call::files:
      return {group("Input", {columns, separator})};
    case Call::dataset:
      return {group("Input", {implicit})};
    case Call::generate:
      return {group("Size", {users, items, ratings, popularity, seed})};
    case Call::split:
      return {group(
          "Split",
          {protocol, test,
           meaning(users, "N", "Train on N random users (default all; for strong, 80%)"), seed})};
    case Call::save:
      return {group("Output", {overwrite})};
    case Call::train:
      return training_groups();
    case Call::tune:
      return training_groups(group("Search", {try_factors, folds}));
    case Call::dry_run:
      return training_groups(
          group("Planning", {meaning(users, "M", "Plan for stated counts instead, such as 1B"),
                             items, ratings, ranks, ranks_per_node, option::node_memory}));
    case Call::predict:
      return {group("Prediction", {option::round, probabilities})};
    case Call::recommend:
      return {group("Lists", {top, rank_by, min_ratings, include_seen})};
    case Call::similar:
      return {group("Lists", {top, rank_by, min_ratings})};
    case Call::evaluate:
      return {group(
          "Measures",
          {meaning(top, "N", "Also measure lists of N items: recall, precision, NDCG and MAP"),
           relevant_from, rank_by, min_ratings, include_seen, option::round})};
    case Call::fold_in:
      return {group("Output", {meaning(output, "NEW.h5", output.help), overwrite}),
              group("History", {no_history, refit})};
    case Call::factors:
      return {group("Samples", {each_sample})};
  }
  return {};
}

void check_options(const Communicator& comm, Call call, const Options& options) {
  Settings unknown = options.given();
  std::uint64_t hash = 0;
  for (const auto& [name, text] : unknown) {
    // Ranks may have different numbers of cores.
    if (name != option::threads.name) hash += hash_bytes(text, hash_bytes(name));
  }
  if (!comm.all_have(hash)) refuse("the ranks were given different options");
  if (unknown.empty()) return;
  for (const OptionGroup& known : options_of(call)) {
    for (const OptionDescription& option : known.options) unknown.erase(option.name);
  }
  if (!unknown.empty())
    refuse("{} is not an option of this call", spell_option(unknown.begin()->first));
}

}  // namespace rankfold
