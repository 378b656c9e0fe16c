#include "cli/command.hpp"

namespace rankfold::cli {
namespace {

void run_fold_in(const Job& job, Arguments& arguments) {
  Destination output = arguments.required_output();
  // The new model may replace the old one, which it contains.
  output.inputs = arguments.inputs;
  output.inputs.push_back(arguments.config);
  fold_in(job, arguments.model, arguments.input(), output,
          {!take_flag(arguments.options, "no-history"), take_flag(arguments.options, "refit")});
}

}  // namespace

Command fold_in_command() {
  return {
      .name = "fold-in",
      .summary = "Add new users, items or ratings to a model without retraining",
      .takes_model = true,
      .inputs = "RATINGS",
      .groups = {output_options("NEW.h5", "The model to write"),
                 {"History",
                  {{"no-history", "", "Leave the ratings out of the new model"},
                   {"refit", "",
                    "For a model without history: RATINGS holds all ratings of its known users"}}},
                 input_options()},
      .example = "rankfold fold-in model.h5 new-users.csv -o larger.h5",
      .run = run_fold_in};
}

}  // namespace rankfold::cli
