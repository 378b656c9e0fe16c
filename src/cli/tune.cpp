#include "cli/command.hpp"
#include "tasks/train.hpp"

namespace rankfold::cli {
namespace {

void run_tune(const Job& job, Arguments& arguments) {
  tune(job, {arguments.input(), arguments.required_output(), arguments.options});
}

}  // namespace

Command tune_command() {
  std::vector<OptionGroup> groups = training_options();
  groups.insert(
      groups.begin(),
      {"Search",
       {{"try-factors", "K,K,...", "Search at each of these numbers of factors"},
        {"folds", "N", "Cross-validate (default 5, or one 10% holdout above 500,000 ratings)"}}});
  return {.name = "tune",
          .summary = "Search for the best settings, then train them on all ratings",
          .inputs = "RATINGS",
          .groups = groups,
          .example = "rankfold tune ratings.csv -o model.h5 --try-factors 16,64",
          .stops_on_signal = true,
          .run = run_tune};
}

}  // namespace rankfold::cli
