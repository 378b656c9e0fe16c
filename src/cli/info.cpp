#include "cli/command.hpp"
#include "tasks/data.hpp"

namespace rankfold::cli {
namespace {

void run_info(const Job& job, Arguments& arguments) {
  info(job, arguments.input(), arguments.feedback(), take_flag(arguments.options, "json"));
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Describe and verify a model, a checkpoint or ratings",
          .inputs = "FILE",
          .groups = {{"Report", {json_option, implicit_option}}, input_options()},
          .example = "rankfold info model.h5 --json",
          .run = run_info};
}

}  // namespace rankfold::cli
