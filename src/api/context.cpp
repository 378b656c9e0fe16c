#include "api/own_context.hpp"
#include "api/states.hpp"
#include "comm/session.hpp"
#include "output/table_files.hpp"
#include "platform/console.hpp"
#include "platform/launch.hpp"
#include "platform/resources.hpp"

namespace rankfold {
namespace {

/// A sink that keeps alive the context whose ranks it writes with.
template <class Make>
std::unique_ptr<Sink> writing_sink(const Context& context, const Path& path, const Options& options,
                                   Make make) {
  return run_call(context, Call::save, options, [&](const Runtime& runtime, OptionReader& reader) {
    const std::shared_ptr<const Runtime> kept(&runtime, [context](const Runtime*) {});
    return make(kept, path, reader.get(option::overwrite));
  });
}

}  // namespace

Context context_on(const Communicator& comm, const ContextOptions& options) {
  return comm.guarded([&] {
    const SpellingScope spelling(options.speller);
    if (!has_mpi()) refuse_unconnected_tasks(comm);
    check_options(comm, Call::context, options);
    start_hdf5();
    OptionReader reader(options);
    const bool is_quiet = reader.get(option::quiet);
    const auto listener = options.listener ? options.listener : std::make_shared<Console>(is_quiet);
    const int threads = narrow<int>(reader.find(option::threads).value_or(usable_threads(comm)));
    Runtime runtime{.comm = comm,
                    .notify = Notifier(comm, *listener),
                    .memory = memory_per_rank(comm, threads - 1),
                    .has_given_instruction_set = reader.is_given(option::instruction_set),
                    .protected_files = options.protected_files};
    if (const auto budget = reader.find(option::memory)) runtime.given_budget = budget->count;
    comm.agree([&] {
      if (const auto folder = reader.find(option::scratch_dir))
        runtime.scratch_folder = std::filesystem::absolute(*folder);
      ScratchFiles(runtime).check();
    });
    const std::string instruction_set =
        reader.find(option::instruction_set).value_or(best_shared_instruction_set(comm));
    const kernels::InstructionSetScope is_available(instruction_set);
    return Context(
        std::make_shared<Context::State>(Context::State{.listener = listener,
                                                        .speller = options.speller,
                                                        .threads = threads,
                                                        .instruction_set = instruction_set,
                                                        .runtime = std::move(runtime)}));
  });
}

Context::Context(const ContextOptions& options)
    : Context(context_on(Communicator::alone(), options)) {}

int Context::rank() const { return state_->runtime.comm.rank(); }

int Context::ranks() const { return state_->runtime.comm.size(); }

bool Context::any(bool value) const {
  const Communicator& comm = state_->runtime.comm;
  return comm.guarded([&] { return comm.any(value); });
}

void check_same_ranks(const Context& context, const Context& other) {
  if (!have_same_ranks(context.state().runtime.comm, other.state().runtime.comm))
    refuse("a dataset or model is spread over the ranks of another context; save it and load it");
}

std::unique_ptr<Sink> table_file(const Context& context, const Path& path, const Options& options) {
  return writing_sink(context, path, options, sink_to_file);
}

std::unique_ptr<Sink> table_folder(const Context& context, const Path& folder,
                                   const Options& options) {
  return writing_sink(context, folder, options, sink_to_folder);
}

}  // namespace rankfold
