#include "cli/command.hpp"
#include "tasks/data.hpp"

namespace rankfold::cli {
namespace {

void run_prepare(const Job& job, Arguments& arguments) {
  prepare(job, arguments.input(), arguments.required_output(), arguments.feedback());
}

}  // namespace

Command prepare_command() {
  return {.name = "prepare",
          .summary = "Store ratings in HDF5, so that later runs need not parse text",
          .inputs = "RATINGS",
          .groups = {output_options("DATA.h5", "The file to write"),
                     {"Values", {implicit_option}},
                     input_options()},
          .example = "mpirun -n 4 rankfold prepare ratings/ -o ratings.h5",
          .run = run_prepare};
}

}  // namespace rankfold::cli
