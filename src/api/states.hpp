#pragma once

// What stands behind the installed classes.

#include "core/attention.hpp"
#include "core/parallel.hpp"
#include "inference/trained_model.hpp"
#include "ingest/ratings_source.hpp"
#include "kernels/instruction_set.hpp"
#include "platform/runtime.hpp"
#include "platform/scratch.hpp"
#include "rankfold/model.hpp"
#include "rankfold/options.hpp"

namespace rankfold {

struct [[gnu::visibility("hidden")]] Context::State {
  std::shared_ptr<Listener> listener;
  OptionSpeller speller;
  int threads;
  std::string instruction_set;
  Runtime runtime;
};

struct [[gnu::visibility("hidden")]] Dataset::State {
  Context context;
  RatingsSource source;
  std::vector<Path> origins;  ///< As in Runtime.
};

struct [[gnu::visibility("hidden")]] Model::State {
  Context context;
  ModelSource source;
  std::vector<Path> origins;  ///< Its file, or else as in Runtime.
};

// `runtime` is that of the call which made the source.

inline Dataset dataset_of(const Context& context, const Runtime& runtime, RatingsSource source) {
  std::vector<Path> origins = runtime.made_from(source.paths()).origins;
  return Dataset(std::make_shared<Dataset::State>(
      Dataset::State{context, std::move(source), std::move(origins)}));
}

inline Model model_of(const Context& context, const Runtime& runtime, ModelSource source) {
  std::vector<Path> origins =
      source.path().empty() ? runtime.origins : std::vector{absolute(source.path())};
  return Model(
      std::make_shared<Model::State>(Model::State{context, std::move(source), std::move(origins)}));
}

/// Tells a sink what the model or dataset of a call was made from.
class SinkWithOrigins final : public Sink {
 public:
  SinkWithOrigins(Sink& sink, std::vector<Path> origins)
      : sink_(sink), origins_(std::move(origins)) {}

  void announce(const TableSet& tables) override {
    TableSet told = tables;
    told.origins = origins_;
    sink_.announce(told);
  }
  [[nodiscard]] bool wants(const std::string& table) const override { return sink_.wants(table); }
  void begin(const TableBatch& empty) override { sink_.begin(empty); }
  void add(const TableBatch& batch) override { sink_.add(batch); }
  void add_several(std::span<const TableBatch> batches) override { sink_.add_several(batches); }
  void end() override { sink_.end(); }
  void finish() override { sink_.finish(); }

 private:
  Sink& sink_;
  std::vector<Path> origins_;
};

/// Refuses an option that `call` does not take, and options that differ between ranks. Collective.
void check_options(const Communicator& comm, Call call, const Options& options);

/// Refuses a dataset or a model of `other`, unless that has the same ranks as `context`.
void check_same_ranks(const Context& context, const Context& other);

/// The tables that a call's options name, or else those that it was handed.
PerSide<std::optional<Input>> features_of(OptionReader& reader, const std::optional<Input>& users,
                                          const std::optional<Input>& items);

/// Runs one call of the library: guarded, and with the context's threads, instruction set,
/// spelling, listener and scratch files for as long as it lasts.
template <std::invocable<const Runtime&> Work>
auto run_call(const Context& context, Work work) {
  const Context::State& state = context.state();
  return state.runtime.comm.guarded([&] {
    const SpellingScope spelling(state.speller);
    const ThreadCountScope threads(state.threads);
    const kernels::InstructionSetScope instructions(state.instruction_set);
    const ScratchFiles scratch(state.runtime);
    const OverflowScope overflow(&scratch);
    const Attention attention(state.listener.get());
    return work(state.runtime);
  });
}

/// The same for a call with options.
template <std::invocable<const Runtime&, OptionReader&> Work>
auto run_call(const Context& context, Call call, const Options& options, Work work) {
  return run_call(context, [&](const Runtime& runtime) {
    check_options(runtime.comm, call, options);
    OptionReader reader(options);
    return work(runtime, reader);
  });
}

}  // namespace rankfold
