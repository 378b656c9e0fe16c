#pragma once

#ifndef RANKFOLD_WITHOUT_MPI
#include <mpi.h>
#endif

#include <filesystem>
#include <memory>
#include <vector>

#include "rankfold/error.hpp"
#include "rankfold/listener.hpp"
#include "rankfold/option.hpp"
#include "rankfold/table.hpp"

namespace rankfold {

/// option::threads, memory, scratch_dir, instruction_set and quiet, and what follows.
struct ContextOptions : Options {
  using Options::Options;

  /// Without one, rank 0 writes to standard error as the command does, within option::quiet.
  std::shared_ptr<Listener> listener;

  /// Without one, messages name an option as `cg_steps`.
  OptionSpeller speller = nullptr;

  /// Files that no output may replace, besides the inputs of its own call.
  std::vector<std::filesystem::path> protected_files;
};

/// The ranks that work together, and what they may use. Copies share it, and every Dataset and
/// Model keeps the one that it came from.
///
/// Every call that involves a context is collective: all its ranks make the same calls in the same
/// order, with the same options. Whatever goes wrong on any rank, all throw the same Error, and the
/// context stays usable. A call leaves the process's OpenMP settings, locale, signal handlers and
/// MPI error handlers as they were.
///
/// A context of several ranks serves one thread at a time. One of a single rank serves any number
/// at once, whatever MPI's thread level: it never calls MPI. Those threads
/// may share a Model and the listener, but not a Dataset or a Sink.
///
/// A process may have any number of contexts. They may outlive MPI_Finalize, but not be used then.
class RANKFOLD_API Context {
 public:
#ifndef RANKFOLD_WITHOUT_MPI
  /// Works on its own duplicate of `comm`. MPI must run, with MPI_THREAD_FUNNELED or more.
  explicit Context(MPI_Comm comm, const ContextOptions& options = {});
#endif

  /// This process alone. It needs no launcher, and neither starts nor calls MPI. A build without
  /// MPI refuses it under a launcher with several ranks.
  explicit Context(const ContextOptions& options = {});

  [[nodiscard]] int rank() const;
  [[nodiscard]] int ranks() const;

  /// Whether any rank passes true, for all to make the same call where some have no input.
  [[nodiscard]] bool any(bool value) const;

  struct State;
  explicit Context(std::shared_ptr<State> state) : state_(std::move(state)) {}
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

/// A sink that writes one table, as the commands do: `.csv`, `.jsonl` or else tab-separated, and to
/// standard output if the path is empty. The file appears whole or not at all. It takes
/// option::overwrite, and serves calls on `context`.
RANKFOLD_API std::unique_ptr<Sink> table_file(const Context& context,
                                              const std::filesystem::path& path,
                                              const Options& options = {});

/// The same for all tables of a call, as NAME.tsv in a folder. They appear together.
RANKFOLD_API std::unique_ptr<Sink> table_folder(const Context& context,
                                                const std::filesystem::path& folder,
                                                const Options& options = {});

}  // namespace rankfold
