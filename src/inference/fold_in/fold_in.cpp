// The steps of a fold-in, whichever way it goes.

#include "core/error.hpp"
#include "core/units.hpp"
#include "data/building/ratings_builder.hpp"
#include "data/merge.hpp"
#include "inference/fold_in/fold_in_users.hpp"
#include "inference/fold_in/folding.hpp"
#include "inference/fold_in/user_fit.hpp"
#include "inference/questions.hpp"
#include "platform/output_names.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

/// The lines to fold in, without those that the model has.
std::shared_ptr<const LoadedRatings> read_lines(const Runtime& runtime, const TrainedModel& model,
                                                RatingsSource* ratings, bool refit) {
  const Communicator& comm = runtime.comm;
  if (ratings == nullptr)
    return std::make_shared<LoadedRatings>(
        LoadedRatings{RatingsBuilder(comm).finish(Repeats::keep)});
  const Ledger& ledger = model.known.provenance().ledger;
  const Ledger none;
  const auto lines =
      ratings->lines(comm, model.options.feedback(), refit && !model.has_history() ? none : ledger,
                     model.known.provenance().events);
  note_input(runtime.notify, *lines);
  note_unlisted(runtime.notify, ledger);
  if (lines->summary.ratings == 0) return lines;
  if (lines->provenance.has_positions && model.record.trained_on.times.is_clock()) {
    refuse("{} has positions where {} has dates; give the dates, or leave that column out",
           ratings->name(), model.name);
  }
  check_scale(model, lines->summary.lowest, lines->summary.highest, ratings->name());
  if (model.takes_counts() && model.has_history() &&
      may_repeat_events(model.known.summary(), lines->summary))
    check_no_repeated_events(comm, model.known.whole(comm), *lines, ratings->name());
  return lines;
}

struct FoldIn {
  const Runtime& runtime;
  const TrainedModel& model;
  const Ratings& fresh;
  const std::string& name;  ///< Of the fresh ratings.
  const FoldInRequest& options;
  const FreshTables& tables;
  FoldInChanges changes{};

  void check() const {
    if (!tables.users && !tables.items && fresh.summary.ratings > 0 &&
        changes.added.users == fresh.ids.users.size() &&
        changes.added.items == fresh.ids.items.size()) {
      refuse(
          "none of the users or items in {} are known to the model, so there is nothing to fit "
          "them against; check the order of the columns ({}) and how the ids are written",
          name, option::columns);
    }
    if (!model.has_history() && changes.refitted > 0 && !options.refit) {
      refuse(
          "{} was trained with {}, so the earlier ratings of {} would be forgotten; if {} holds "
          "all their ratings, add {}",
          model.name, option::no_history, plural(changes.refitted, "known user"), name,
          option::refit);
    }
  }

  /// Without history, `all` sums up only the fresh ratings; this counts the earlier ones in again.
  [[nodiscard]] ModelRecord record_for(RatingSummary& all) const {
    const RatingSummary& before = model.known.summary();
    if (!model.has_history()) {
      RatingSummary summary = before;
      summary.rows = all.rows;
      summary.unrated = all.unrated;
      summary.lowest = std::min(summary.lowest, all.lowest);
      summary.highest = std::max(summary.highest, all.highest);
      summary.ratings += all.ratings - changes.forgotten_ratings;
      if (all.ratings > 0 || all.rows != before.rows) summary.fingerprint += all.fingerprint;
      all = summary;
    }
    ModelRecord record = model.record;
    record.run.history = model.has_history() && options.history;
    if (all.fingerprint != before.fingerprint) {
      record.run.identity["data"] =
          fmt::format("folded in, with fingerprint {:016x}", all.fingerprint);
    }
    // Predictions stay within the scale of all ratings, unless the model has levels of its own.
    if (!model.takes_counts() && model.method.outcomes.levels.empty()) {
      record.trained_on.lowest = std::min(record.trained_on.lowest, all.lowest);
      record.trained_on.highest = std::max(record.trained_on.highest, all.highest);
    }
    return record;
  }

  ModelSource few_users(const Hdf5Reader& file, const Destination& output) {
    FewUsers users(runtime, model, file, fresh);
    changes = {{fresh.ids.users.size() - users.known_users(), 0}, users.known_users()};
    check();
    return users.write(record_for(users.summary()), output);
  }

  ModelSource anything(const std::optional<Destination>& output, const Cut& cut) {
    Folding folding(runtime, model, fresh, tables, cut);
    changes = folding.changes();
    check();
    if (cut) note_cut(runtime.notify, cut, changes.forgotten, folding.summary());
    ModelRecord record = record_for(folding.summary());
    return std::move(folding).fit(std::move(record), output);
  }
};

Cut cut_for(const Communicator& comm, const TrainedModel& model, const Selection& selection,
            const Ratings& lines) {
  const RatingSummary& fresh = lines.summary;
  const RatingSummary& known = model.known.summary();
  if (selection.needs_times() && !(model.has_history() && (known.has_times() || fresh.has_times())))
    refuse("{} needs ratings with times, and {} keeps none", option::since, model.name);
  const bool is_later =
      fresh.has_times() && (!known.has_times() || fresh.times.present > known.times.present);
  return selection.cut(comm, is_later ? fresh.times : known.times, lines.provenance.zone);
}

}  // namespace

ModelSource fold_in(const Runtime& runtime, ModelSource& source, RatingsSource* ratings,
                    const FoldInRequest& options) {
  const Communicator& comm = runtime.comm;
  const Selection& selection =
      options.selection || ratings == nullptr ? options.selection : ratings->selection();
  if (ratings == nullptr && !options.features.users && !options.features.items && !selection) {
    refuse("there is nothing to fold in; give {}, {} or {}", ratings_argument,
           option::user_features, option::item_features);
  }
  std::optional<Destination> output;
  std::optional<JobLock> lock;
  if (options.output) {
    // The new model may replace the old one, which it contains.
    std::vector<Path> inputs = ratings != nullptr ? ratings->paths() : std::vector<Path>();
    add_paths(options.features, inputs);
    if (!selection.path().empty()) inputs.push_back(selection.path());
    output = runtime.destination(*options.output, options.overwrite, inputs);
    check_destination(comm, *output);
    check_hdf5_name(output->path);
    lock.emplace(comm, output->path);
  }

  const TrainedModel& model = source.get(comm);
  std::shared_ptr<const Ratings> fresh = read_lines(runtime, model, ratings, options.refit);
  const Cut cut = cut_for(comm, model, selection, *fresh);
  if (cut) fresh = std::make_shared<Ratings>(cut.apply(comm, *fresh));
  FreshTables tables;
  for (const Side side : both_sides) {
    if (const auto& input = options.features[side])
      tables[side].emplace(runtime, model, *input, side, cut);
  }

  const std::string name = ratings != nullptr ? ratings->name() : "";
  FoldIn job{runtime, model, *fresh, name, options, tables};
  ModelSource result = output && model.file && !cut && FewUsers::suit(comm, model, *fresh)
                           ? job.few_users(*model.file, *output)
                           : job.anything(output, cut);

  const FoldInChanges& changes = job.changes;
  std::string change =
      fmt::format("{}, {} and {} fitted again", plural(changes.added.users, "new user"),
                  plural(changes.added.items, "new item"), plural(changes.refitted, "known user"));
  if (changes.first_rated > 0)
    change += fmt::format("; the first ratings of {}", plural(changes.first_rated, "id"));
  runtime.notify.field(output ? "Wrote" : "Folded in",
                       output ? fmt::format("{} with {}", output->path.string(), change) : change);
  return result;
}

}  // namespace rankfold
