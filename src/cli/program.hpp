#pragma once

#include <string>
#include <vector>

namespace rankfold::cli {

/// The whole life of the command, for the words after its name. It takes over the process's
/// signals and MPI. Returns the exit code.
int run_program(const std::vector<std::string>& words);

}  // namespace rankfold::cli
