#include "cli/command.hpp"
#include "cli/printing.hpp"
#include "core/error.hpp"

namespace rankfold::cli {
namespace {

constexpr Flag dry_run_option{
    {.name = "dry-run",
     .help =
         "Print memory per rank, disk, traffic per sweep and the fewest nodes, and do not train"}};

void run_train(const Session& session) {
  const bool has_ratings = !session.arguments.inputs.empty();
  const auto planned = session.options_for<TrainOptions>(Call::dry_run);
  if (session.get(dry_run_option)) {
    const auto ratings = has_ratings ? std::optional(session.dataset()) : std::nullopt;
    return session.print(dry_run(session.context, ratings, planned));
  }
  const auto options = session.options_for<TrainOptions>(Call::train);
  for (const auto& given : session.arguments.options) {
    const std::string& name = given.first;
    if (name == json_option.name ||
        (planned.given().contains(name) && !options.given().contains(name)))
      refuse("--{} needs --dry-run", name);
  }
  if (!has_ratings) refuse("RATINGS is required; see rankfold train --help");
  session.require_output();
  train(session.context, session.dataset(), options);
}

void run_tune(const Session& session) {
  session.require_output();
  tune(session.context, session.dataset(), session.options_for<TrainOptions>(Call::tune),
       [&](const Report& trials) { print_text(session.comm, as_table(trials)); });
}

/// A line for each model, with each measure's mean and standard deviation.
std::string comparison_table(const Report& report) {
  std::vector<std::string> measures;
  for (const char* name : {"rmse", "mae", "recall", "ndcg", "coverage", "seconds"}) {
    const auto has_it = [&](const Report& model) { return model.contains(name); };
    if (std::ranges::any_of(report["models"].list(), has_it)) measures.emplace_back(name);
  }
  std::string text = "model";
  for (const std::string& name : measures) text += fmt::format("\t{0}\t{0}_sd", name);
  for (const Report& model : report["models"].list()) {
    text += "\n" + model["model"].text();
    for (const std::string& name : measures) {
      for (const char* figure : {"mean", "sd"}) {
        const double* value =
            model.contains(name) ? std::get_if<double>(&model[name][figure].value()) : nullptr;
        text += value != nullptr ? fmt::format("\t{:.4f}", *value) : "\t";
      }
    }
  }
  return text + "\n";
}

void run_compare(const Session& session) {
  const Report report =
      compare(session.context, session.dataset(), session.options_for<TrainOptions>(Call::compare));
  print_text(session.comm, session.get(json_option) ? as_json(report) : comparison_table(report));
}

}  // namespace

std::vector<Command> training_commands() {
  return {{.name = "train",
           .summary = "Train a model, or resume training it",
           .inputs = "RATINGS",
           .needs_inputs = false,
           .groups = {own_option("Planning", dry_run_option), own_option("Planning", json_option)},
           .calls = {Call::dry_run, Call::files, Call::selection},
           .example = "mpirun -n 4 rankfold train ratings.csv -o model.h5 --holdout 0.1",
           .stops_on_signal = true,
           .run = run_train},
          {.name = "tune",
           .summary = "Search for the best settings, then train them on all ratings",
           .inputs = "RATINGS",
           .calls = {Call::tune, Call::files, Call::selection},
           .example = "rankfold tune ratings.csv -o model.h5 --try-factors 16,64",
           .stops_on_signal = true,
           .run = run_tune},
          {.name = "compare",
           .summary = "Validate several models, and print their measures and times",
           .inputs = "RATINGS",
           .groups = {own_option("Comparison", json_option)},
           .calls = {Call::compare, Call::files, Call::selection},
           .example = "rankfold compare ratings.csv --models als,hmf,bayes --folds 5",
           .run = run_compare}};
}

}  // namespace rankfold::cli
