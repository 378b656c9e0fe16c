#pragma once

#include <optional>
#include <span>

#include "cli/command.hpp"

namespace rankfold::cli {

/// What to run, or nothing if the words asked for help or the version, which this then prints.
/// Collective.
std::optional<Invocation> parse(const Communicator& comm, std::span<const std::string> words);

}  // namespace rankfold::cli
