#include "training/training_inputs.hpp"

#include "core/units.hpp"
#include "inference/test_pairs.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

std::string identify(const RatingSummary& data) {
  return fmt::format("{} with fingerprint {:016x}", plural(data.ratings, "rating"),
                     data.fingerprint);
}

}  // namespace

TrainingInputs::TrainingInputs(const Runtime& runtime, const TrainRequest& request)
    : runtime_(runtime), request_(request) {
  if (request.init != nullptr) warm_start.emplace(runtime.comm, request.init->get(runtime.comm));
}

void TrainingInputs::load_ratings(Feedback feedback, const Preview& preview,
                                  const TrainingOutput& output, RunRecord& run) {
  const std::optional<Input>& input = request_.ratings->input();
  if (const auto* files = input ? std::get_if<Files>(&*input) : nullptr) {
    Files added = *files;
    replaces_ratings =
        std::erase_if(added.paths, [&](const Path& path) { return output.replaces(path); }) > 0;
    if (replaces_ratings && !added.paths.empty())
      run.added_ratings = identify(rankfold::load_ratings(runtime_.comm, added, feedback).summary);
  }
  ratings = request_.ratings->get(runtime_.comm, feedback, preview);
  note_input(runtime_.notify, *ratings);
  if (feedback == Feedback::ratings) check_varies(ratings->summary, request_.ratings->name());
  run.identity["data"] = identify(ratings->summary);
}

void TrainingInputs::load_others(Feedback feedback, bool includes_seen,
                                 const TrainingOutput& output, RunRecord& run) {
  if (request_.validation != nullptr) load_validation(feedback, includes_seen, run);
  if (!warm_start) return;
  warm_start->match(ratings->ids);
  run.identity["init"] = fmt::format("a model with fingerprint {:016x}", warm_start->fingerprint());
  run.replaces_init = output.replaces(request_.init->path());
  runtime_.notify.field("Warm start", warm_start->describe());
}

void TrainingInputs::load_validation(Feedback feedback, bool includes_seen, RunRecord& run) {
  const Communicator& comm = runtime_.comm;
  const auto given = request_.validation->get(comm, feedback);
  const TestPairs pairs(comm, *given, request_.validation->name(), KnownRatings(ratings),
                        includes_seen);
  pairs.note(runtime_.notify);
  if (includes_seen) run.identity["include-seen"] = "true";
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
  run.identity["validation"] = identify(given->summary);
  runtime_.notify.field("Validation",
                        fmt::format("{}; {} more have an unknown user or item",
                                    plural(usable, "rating"), format_count(pairs.size() - usable)));
}

}  // namespace rankfold
