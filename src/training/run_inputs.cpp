#include "training/run_inputs.hpp"

#include "core/units.hpp"
#include "inference/measures/test_pairs.hpp"
#include "ingest/side_features.hpp"
#include "models/common/decay.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

/// A model that does not use times is the same whatever they are.
std::string identify(const RatingSummary& data, bool uses_times) {
  return fmt::format("{} with fingerprint {:016x}", plural(data.ratings, "rating"),
                     uses_times ? data.fingerprint : data.untimed_fingerprint());
}

/// Says how much of the ratings a half-life leaves, and warns of one that cannot be meant.
void note_decay(const Runtime& runtime, const Ratings& ratings, const Settings& settings) {
  OptionReader reader(settings);
  const Decay decay(read_half_life(reader), ratings.summary);
  if (!decay) return;
  const RatingTimes& times = ratings.by_user.times;
  const ExactSum own = parallel_sum(times.size(), task_length, [&](Range chunk) {
    ExactSum some;
    for (Count at = chunk.begin; at < chunk.end; ++at) some += decay.of(times[at]);
    return some;
  });
  const double share = runtime.comm.sum(own) / static_cast<double>(ratings.summary.ratings);
  runtime.notify.field("Half-life", fmt::format("a rating counts {:.2g} on average", share));
  if (share > 0.01 && share < 0.995) return;
  runtime.notify.warn(
      "{} leaves nearly {} of the ratings; check the times, and its unit: s, m for minutes, h or d",
      option::half_life, share < 0.5 ? "nothing" : "all");
}

/// Says how a table was taken. Refuses one that has none of the `rated` ids.
void note_features(const Runtime& runtime, const FeatureTable& table, const std::string& name,
                   Side side, const Dictionary& rated) {
  const Dictionary& ids = table.matrix.ids.users;
  const Count unrated =
      runtime.comm.sum(Count(std::ranges::count(rated.find_all(runtime.comm, ids), no_row)));
  if (unrated == ids.size()) {
    refuse(
        "{}: none of the {} in its first column is among the {} of the ratings; check which table "
        "it is, and how the ids are written",
        name, plural(ids.size(), "id"), name_of(side));
  }
  runtime.notify.field("Features",
                       fmt::format("of {} of the {} {} with ratings, and of {} without",
                                   format_count(ids.size() - unrated), format_count(rated.size()),
                                   name_of(side), format_count(unrated)));
  for (const std::string& line : table.schema.describe()) runtime.notify.field(" ", line);
  note_skipped(runtime.notify, {.totals = table.totals});
}

}  // namespace

RunInputs::RunInputs(const Runtime& runtime, const TrainRequest& request)
    : runtime_(runtime), request_(request) {
  if (request.init != nullptr) warm_start.emplace(runtime.comm, request.init->get(runtime.comm));
}

void RunInputs::load_ratings(const ModelOptions& model, const Preview& preview,
                             const RunOutput& output, RunRecord& run) {
  const Feedback feedback = model.feedback();
  replaces_ratings = std::ranges::any_of(request_.ratings->paths(),
                                         [&](const Path& path) { return output.replaces(path); });
  const std::string events =
      request_.init != nullptr ? request_.init->get(runtime_.comm).known.provenance().events : "";
  const auto loaded = request_.ratings->get(runtime_.comm, feedback, preview, model.times, events);
  ratings = loaded;
  note_input(runtime_.notify, *loaded);
  check_varies(runtime_.comm, *ratings, feedback, request_.ratings->name());
  cut = loaded->cut;
  run.identity["data"] = identify(ratings->summary, model.depends_on_times);
  run.replays = loaded->replays.size();
  const LedgerEntry inputs = ratings->provenance.ledger.total();
  run.sources = fmt::format("times {:016x}, inputs {:016x}", ratings->summary.times.fingerprint,
                            inputs.fingerprint + inputs.timed_fingerprint);
  note_decay(runtime_, *ratings, model.settings);
  join_features(run);
}

void RunInputs::join_features(RunRecord& run) {
  const Communicator& comm = runtime_.comm;
  FeatureTables tables;
  for (const Side side : both_sides) {
    const std::optional<Input>& input = request_.features[side];
    if (!input) {
      if (warm_start && !warm_start->source().trained_on.features[side].schema.empty())
        runtime_.notify.warn("the earlier model had {}, and this one will not",
                             features_option(side));
      continue;
    }
    const FeatureTable& table =
        tables[side].emplace(without_forgotten(comm, load_features(comm, *input, side), side, cut));
    note_features(runtime_, table, name_of(*input), side, ratings->ids[side]);
    run.identity[key_of(features_option(side))] =
        fmt::format("{} with fingerprint {:016x}", plural(table.matrix.ids.users.size(), "id"),
                    table.matrix.summary.fingerprint);
  }
  if (tables.users || tables.items)
    ratings = std::make_shared<Ratings>(with_features(comm, *ratings, std::move(tables)));
}

void RunInputs::load_others(const ModelOptions& model, bool includes_seen, const RunOutput& output,
                            RunRecord& run) {
  if (request_.validation != nullptr) load_validation(model, includes_seen, run);
  if (!warm_start) return;
  warm_start->match(ratings->ids);
  run.identity[key_of(option::init)] =
      fmt::format("a model with fingerprint {:016x}", warm_start->fingerprint());
  run.replaces_init = output.replaces(request_.init->path());
  runtime_.notify.field("Warm start", warm_start->describe());
}

void RunInputs::load_validation(const ModelOptions& model, bool includes_seen, RunRecord& run) {
  const Communicator& comm = runtime_.comm;
  const auto given = request_.validation->get(comm, model.feedback(), {}, Times::if_any,
                                              ratings->provenance.events);
  const TestPairs pairs(comm, *given, request_.validation->name(), KnownRatings(ratings),
                        includes_seen);
  pairs.note(runtime_.notify);
  if (includes_seen) run.identity[key_of(option::include_seen)] = "true";
  const RatingMatrix& known = validation.emplace(
      pairs.matched()
          .to_matrix(comm, ratings->ids.users.rows())
          .filtered([](const Entry& entry, Count) { return entry.column != no_row; }));
  const Count usable = comm.sum(known.size());
  if (usable == 0) {
    refuse(
        "{} has no rating whose user and item are both in the training data; check the order of "
        "the columns ({}) and how the ids are written",
        request_.validation->name(), option::columns);
  }
  run.identity[key_of(option::validation)] = identify(given->summary, model.times != Times::none);
  runtime_.notify.field("Validation",
                        fmt::format("{}; {} more have an unknown user or item",
                                    plural(usable, "rating"), format_count(pairs.size() - usable)));
}

}  // namespace rankfold
