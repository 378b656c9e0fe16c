#include "api/states.hpp"
#include "inference/describe.hpp"
#include "inference/questions.hpp"
#include "ingest/batch_source.hpp"
#include "platform/output_names.hpp"
#include "training/train.hpp"

namespace rankfold {
namespace {

NeighbourRequest neighbour_request(OptionReader& reader, const FilterOptions& options) {
  ListOptions lists(reader, reader.get(option::top));
  lists.items = options.among;
  return {lists, options.exclude};
}

}  // namespace
namespace {

/// The tables that `call` hands to a sink.
template <class Producer>
std::vector<Table> collected(Producer call) {
  Collector collector;
  call(collector);
  return std::move(collector.tables);
}

}  // namespace

Model Model::open(const Context& context, const Path& path) {
  return run_call(context, [&](const Runtime& runtime) {
    return model_of(context, runtime, ModelSource(path));
  });
}

Model Model::load(const Context& context, const Path& path) {
  Model model = open(context, path);
  run_call(context, [&](const Runtime& runtime) {
    const TrainedModel& opened = model.state_->source.get(runtime.comm);
    if (opened.file) opened.file->verify(runtime.comm);
  });
  return model;
}

void Model::save(const Path& path, const Options& options) const {
  run_call(state_->context, Call::save, options, [&](const Runtime& runtime, OptionReader& reader) {
    const Communicator& comm = runtime.comm;
    const Destination output =
        runtime.made_from(state_->origins).destination(path, reader.get(option::overwrite), {});
    check_destination(comm, output);
    check_hdf5_name(output.path);
    const JobLock lock(comm, path);
    const TrainedModel& model = state_->source.get(comm);
    save_model(comm, output, model.record, model.components, model.known.whole(comm),
               [&](std::size_t index) {
                 return KeptPart{model.parts->all_tables(comm, index),
                                 model.parts->fallbacks(index)};
               });
  });
}

Report Model::info() const {
  return run_call(state_->context, [&](const Runtime& runtime) {
    return describe_model(state_->source.get(runtime.comm));
  });
}

Report Model::id_types() const {
  return run_call(state_->context, [&](const Runtime& runtime) -> Report {
    const PerSide<std::string>& types = state_->source.get(runtime.comm).record.id_types;
    return Report::Fields{{"users", types.users}, {"items", types.items}};
  });
}

void Model::predict(const Input& pairs, Sink& sink, const Options& options) const {
  run_call(state_->context, Call::predict, options,
           [&](const Runtime& runtime, OptionReader& reader) {
             const PredictOptions asked(reader);
             SinkWithOrigins told(sink, state_->origins);
             rankfold::predict(runtime, state_->source.get(runtime.comm), pairs, asked, told);
           });
}

Table Model::predict(const Input& pairs, const Options& options) const {
  return std::move(collected([&](Sink& sink) { predict(pairs, sink, options); }).front());
}

void Model::recommend(const std::optional<Input>& users, Sink& sink,
                      const RecommendOptions& options) const {
  run_call(state_->context, Call::recommend, options,
           [&](const Runtime& runtime, OptionReader& reader) {
             ListRequest request(reader);
             request.lists.items = options.items;
             request.lists.candidates = options.candidates;
             request.lists.groups = options.groups;
             request.history = options.history;
             request.features = features_of(reader, options.user_features, {}).users;
             request.exclude = options.exclude;
             SinkWithOrigins told(sink, state_->origins);
             rankfold::recommend(runtime, state_->source.get(runtime.comm), users, request, told);
           });
}

Table Model::recommend(const std::optional<Input>& users, const RecommendOptions& options) const {
  return std::move(collected([&](Sink& sink) { recommend(users, sink, options); }).front());
}

void Model::similar(const std::optional<Input>& items, Sink& sink,
                    const SimilarOptions& options) const {
  run_call(state_->context, Call::similar, options,
           [&](const Runtime& runtime, OptionReader& reader) {
             if (items && options.users)
               refuse("give {} or {}, not both", spell_option("items"), spell_option("users"));
             NeighbourRequest request = neighbour_request(reader, options);
             if (options.users) request.lists.side = Side::users;
             SinkWithOrigins told(sink, state_->origins);
             rankfold::similar(runtime, state_->source.get(runtime.comm),
                               options.users ? options.users : items, request, told);
           });
}

Table Model::similar(const std::optional<Input>& items, const SimilarOptions& options) const {
  return std::move(collected([&](Sink& sink) { similar(items, sink, options); }).front());
}

void Model::audience(const std::optional<Input>& items, Sink& sink,
                     const FilterOptions& options) const {
  run_call(state_->context, Call::audience, options,
           [&](const Runtime& runtime, OptionReader& reader) {
             const NeighbourRequest request = neighbour_request(reader, options);
             SinkWithOrigins told(sink, state_->origins);
             rankfold::audience(runtime, state_->source.get(runtime.comm), items, request, told);
           });
}

Table Model::audience(const std::optional<Input>& items, const FilterOptions& options) const {
  return std::move(collected([&](Sink& sink) { audience(items, sink, options); }).front());
}

Report Model::evaluate(const Dataset& test, const EvaluateOptions& options) const {
  return run_call(
      state_->context, Call::evaluate, options, [&](const Runtime& runtime, OptionReader& reader) {
        check_same_ranks(state_->context, test.state().context);
        EvaluateRequest asked(reader);
        asked.lists.candidates = options.candidates;
        asked.history = options.history;
        asked.by = options.by;
        std::optional<SinkWithOrigins> told;
        if (options.per_user != nullptr) {
          asked.per_user = &told.emplace(
              *options.per_user,
              runtime.made_from(state_->origins).made_from(test.state().origins).origins);
        }
        return rankfold::evaluate(runtime, state_->source.get(runtime.comm), test.state().source,
                                  asked);
      });
}

Report Model::check(const Dataset& ratings) const {
  return run_call(state_->context, [&](const Runtime& runtime) {
    check_same_ranks(state_->context, ratings.state().context);
    return rankfold::check(runtime, state_->source.get(runtime.comm), ratings.state().source);
  });
}

Model Model::fold_in(const std::optional<Dataset>& ratings, const FoldInOptions& options) const {
  const Context& context = state_->context;
  return run_call(
      context, Call::fold_in, options, [&](const Runtime& runtime, OptionReader& reader) {
        if (ratings) check_same_ranks(context, ratings->state().context);
        FoldInRequest request(reader);
        request.features = features_of(reader, options.user_features, options.item_features);
        std::vector<Path> origins = state_->origins;
        add_paths(request.features, origins);
        Runtime call = runtime.made_from(origins);
        if (ratings) call = call.made_from(ratings->state().origins);
        return model_of(context, call,
                        rankfold::fold_in(call, state_->source,
                                          ratings ? &ratings->state().source : nullptr, request));
      });
}

Report Model::factors(Sink& sink, const Options& options) const {
  return run_call(
      state_->context, Call::factors, options, [&](const Runtime& runtime, OptionReader& reader) {
        const bool each_sample = reader.get(option::each_sample);
        SinkWithOrigins told(sink, state_->origins);
        return export_factors(runtime, state_->source.get(runtime.comm), each_sample, told);
      });
}

std::vector<Table> Model::factors(const Options& options) const {
  return collected([&](Sink& sink) { factors(sink, options); });
}

}  // namespace rankfold
