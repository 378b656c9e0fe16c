#include "tasks/train.hpp"

#include "cli/command.hpp"
#include "core/error.hpp"
#include "models/registry.hpp"

namespace rankfold::cli {
namespace {

const OptionGroup planning{
    "Planning",
    {{"dry-run", "",
      "Print memory per rank, disk, traffic per sweep and the fewest nodes, and do not train"},
     {"users", "M", "Plan for stated counts instead of RATINGS, such as 1B"},
     {"items", "N", "Likewise"},
     {"ratings", "COUNT", "Likewise"},
     {"ranks", "P", "Plan for this many ranks (default: those running)"},
     {"ranks-per-node", "N", "Plan for this many on each node"},
     {"node-memory", "SIZE", "Plan for nodes of this size (default: this one)"},
     json_option}};

void run_train(const Job& job, Arguments& arguments) {
  if (take_flag(arguments.options, "dry-run")) {
    arguments.output();
    const RatingsInput input = arguments.input();
    return dry_run(job, input, arguments.options);
  }
  for (const Option& option : planning.options) {
    if (arguments.options.contains(option.name)) refuse("--{} needs --dry-run", option.name);
  }
  if (arguments.inputs.empty()) refuse("RATINGS is required; see rankfold train --help");
  train(job, {arguments.input(), arguments.required_output(), arguments.options});
}

}  // namespace

std::vector<OptionGroup> training_options() {
  OptionGroup model{"Model", {{"model", "", "The first is the default"}}};
  for (const ModelKind& kind : model_kinds()) {
    Option& option = model.options[0];
    option.value += (option.value.empty() ? "" : "|") + kind.name;
    option.help += fmt::format("\n{}: {}", kind.name, kind.summary);
  }
  for (const ModelOption& option : model_options())
    model.options.push_back({option.name, option.value, option.help});

  OptionGroup output = output_options("MODEL.h5", "The model to write");
  output.options.push_back({"no-history", "", "Leave the training ratings out of the model"});
  output.options.push_back({"log", "FILE", "Write one JSON object per sweep"});
  return {output,
          model,
          {"Training",
           {{"sweeps", "N",
             "At most this many sweeps, per layer for hmf (default 30; implicit 20; bayes 200)"},
            {"tolerance", "T",
             "Stop when a sweep changes the objective by less than this share; 0 never stops"},
            {"validation", "FILE", "Measure the error on these ratings"},
            {"holdout", "SHARE",
             "Measure it on this share of RATINGS, which training then does not see"},
            {"patience", "N",
             "Stop after N sweeps without a lower validation error (default 3); 0 never stops"},
            {"init", "OLD.h5", "Start from an earlier model, matched by id, and with its options"},
            {"exchange", "auto|allgather",
             "allgather sends every rank the whole fixed factor, whatever that costs"},
            seed_option}},
          {"Checkpoints",
           {{"checkpoint-every", "N|DURATION",
             "Sweeps, or a time such as 10m (default 5m); 0 only when stopping"},
            {"checkpoint-dir", "DIR", "Default MODEL.h5.checkpoints"},
            {"time-limit", "DURATION", "Checkpoint and exit 75 before this much time has passed"},
            {"stop-after", "N", "Checkpoint and exit 75 after N sweeps of this run"}}},
          input_options()};
}

Command train_command() {
  std::vector<OptionGroup> groups = training_options();
  groups.push_back(planning);
  return {.name = "train",
          .summary = "Train a model, or resume training it",
          .inputs = "RATINGS",
          .needs_inputs = false,
          .groups = groups,
          .example = "mpirun -n 4 rankfold train ratings.csv -o model.h5 --holdout 0.1",
          .stops_on_signal = true,
          .run = run_train};
}

}  // namespace rankfold::cli
