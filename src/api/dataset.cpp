#include "api/states.hpp"
#include "inference/describe.hpp"
#include "ingest/input_files.hpp"
#include "ingest/rating_tables.hpp"
#include "platform/output_names.hpp"
#include "store/ratings_file.hpp"

namespace rankfold {
namespace {

Feedback read_feedback(OptionReader& reader) {
  return reader.get(option::implicit) ? Feedback::counts : Feedback::either;
}

LineRules read_rules(OptionReader& reader) {
  LineRules rules;
  rules.read(reader);
  return rules;
}

}  // namespace

Dataset Dataset::open(const Context& context, const Input& input, const Options& options) {
  return run_call(
      context, Call::dataset, options, [&](const Runtime& runtime, OptionReader& reader) {
        return dataset_of(context, runtime, {input, read_feedback(reader), read_rules(reader)});
      });
}

Dataset Dataset::load(const Context& context, const Input& input, const Options& options) {
  Dataset dataset = open(context, input, options);
  run_call(context, [&](const Runtime& runtime) { dataset.state_->source.fix(runtime.comm); });
  return dataset;
}

Dataset Dataset::generate(const Context& context, const Options& options) {
  return run_call(context, Call::generate, options,
                  [&](const Runtime& runtime, OptionReader& reader) {
                    return dataset_of(context, runtime, generated_ratings(GenerateOptions(reader)));
                  });
}

Report Dataset::generate(const Context& context, const Options& options, Sink& sink) {
  return run_call(context, Call::generate, options,
                  [&](const Runtime& runtime, OptionReader& reader) {
                    return generate_table(runtime, GenerateOptions(reader), sink);
                  });
}

Report Dataset::summary() const {
  return run_call(state_->context, [&](const Runtime& runtime) {
    const auto ratings = state_->source.get(runtime.comm);
    return describe_ratings(ratings->summary, ratings->provenance);
  });
}

void Dataset::save(const Path& path, const Options& options) const {
  run_call(state_->context, Call::save, options, [&](const Runtime& runtime, OptionReader& reader) {
    const Destination output =
        runtime.made_from(state_->origins)
            .destination(path, reader.get(option::overwrite), state_->source.paths());
    check_destination(runtime.comm, output);
    check_hdf5_name(path);
    const JobLock lock(runtime.comm, path);
    const auto ratings = state_->source.get(runtime.comm);
    note_input(runtime.notify, *ratings);
    write_prepared(runtime.comm, output, *ratings);
  });
}

Split Dataset::split(const Options& options) const {
  const Context& context = state_->context;
  return run_call(context, Call::split, options, [&](const Runtime& runtime, OptionReader& reader) {
    const SplitOptions how(reader);
    const auto sources = split_to_ratings(runtime, state_->source, how);
    const auto part = [&](std::size_t index) {
      return dataset_of(context, runtime.made_from(state_->origins), sources[index]);
    };
    Split result{.train = part(0), .test = part(1)};
    if (how.protocol == SplitOptions::Protocol::strong) result.fold_in = part(2);
    for (Count fold = 0; how.folds > 1 && fold < how.folds; ++fold)
      result.folds.push_back({part(2 * fold), part(2 * fold + 1)});
    return result;
  });
}

Report Dataset::split(Sink& sink, const Options& options) const {
  return run_call(state_->context, Call::split, options,
                  [&](const Runtime& runtime, OptionReader& reader) {
                    SinkWithOrigins told(sink, state_->origins);
                    return split_to_tables(runtime, state_->source, SplitOptions(reader), told);
                  });
}

Report describe(const Context& context, const Files& files, const Options& options) {
  return run_call(
      context, Call::dataset, options, [&](const Runtime& runtime, OptionReader& reader) {
        RatingsSource source(files, read_feedback(reader), read_rules(reader));
        if (is_prepared(runtime.comm, files) && !source.selection())
          return describe_file(Hdf5Reader(runtime.comm, files.paths[0]));

        const LoadedRatings& ratings = *source.get(runtime.comm);
        for (const std::string& warning : ratings.warnings) runtime.notify.warn("{}", warning);
        Report report =
            Report::Fields{{"kind", list_input_files(runtime.comm, files.paths).front().source},
                           {"layout", ratings.description + "; first " + ratings.sample}};
        report.set(describe_ratings(ratings.summary, ratings.provenance).fields());
        return report;
      });
}

}  // namespace rankfold
