#pragma once

#include <optional>

#include "platform/job_lock.hpp"
#include "platform/notifier.hpp"

namespace rankfold {

/// The ranks that run a call, and what they may use: the inside of a Context.
struct Runtime {
  Communicator comm;
  Notifier notify;
  Count memory = 0;                      ///< What each rank has.
  std::optional<Count> given_budget;     ///< The part of it that the user gives the exchange.
  std::optional<Path> scratch_folder{};  ///< If the user has named one.
  bool has_given_instruction_set = false;
  std::vector<Path> protected_files;
  std::vector<Path> origins{};  ///< The files that this call's ratings and models were made from.

  /// Each rank's memory for rows that it fetches.
  [[nodiscard]] Count budget() const { return given_budget.value_or(memory / 4); }

  /// The same, for a call on what was made from these files too.
  [[nodiscard]] Runtime made_from(const std::vector<Path>& files) const;

  /// An output that may replace neither `inputs` nor a protected file, and is no more readable
  /// than `inputs` and the origins.
  [[nodiscard]] Destination destination(const Path& path, bool overwrite,
                                        std::vector<Path> inputs) const;

  /// Makes all ranks use an earlier run's instruction set for the rest of this call, if they have
  /// it and the user has not chosen one. Collective.
  void prefer_instruction_set(const std::string& name) const;
};

/// Different instruction sets round differently, so all ranks have to use the same one. Collective.
std::string best_shared_instruction_set(const Communicator& comm);

}  // namespace rankfold
