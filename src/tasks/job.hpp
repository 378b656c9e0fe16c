#pragma once

#include <optional>

#include "core/settings.hpp"
#include "platform/console.hpp"

namespace rankfold {

/// The ranks that run a command, and what they may use.
struct Job {
  Communicator comm;
  Console console;
  Count memory;                       ///< What each rank has.
  std::optional<Count> given_budget;  ///< --memory
  bool has_given_instruction_set;

  /// Takes `threads`, `instruction-set`, `memory` and `quiet` out of `settings`, and makes all
  /// ranks use the best instruction set that they share. Collective.
  Job(const Communicator& ranks, Settings& settings);

  /// Each rank's memory for rows that it fetches.
  [[nodiscard]] Count budget() const { return given_budget.value_or(memory / 4); }

  /// Makes all ranks use an earlier run's instruction set, if they have it and the user has not
  /// chosen one. Collective.
  void prefer_instruction_set(const std::string& name) const;
};

/// Removes an option from `settings` and returns it.
std::optional<std::string> take(Settings& settings, const std::string& name);

bool take_flag(Settings& settings, const std::string& name);
std::optional<Count> take_count(Settings& settings, const std::string& name, Count least = 1,
                                Count most = Count{1} << 62U);
std::optional<Count> take_size(Settings& settings, const std::string& name);

}  // namespace rankfold
