#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "data/ratings_builder.hpp"
#include "exchange/row_fetch.hpp"
#include "inference/fold_in/fold_in_users.hpp"
#include "inference/fold_in/new_rows.hpp"
#include "inference/fold_in/user_fit.hpp"
#include "inference/questions.hpp"
#include "platform/output_names.hpp"
#include "rankfold/options/data.hpp"
#include "rankfold/options/questions.hpp"

namespace rankfold {
namespace {

using FreshTables = PerSide<std::optional<FreshFeatures>>;

/// A model's ratings joined with fresh ones, and which of them each side is fitted to.
///
/// Users with a fresh rating of a known item are fitted first, to all their ratings of known
/// items. New items, and those known only from features, are fitted next, to all their ratings.
/// Every other row stays as it is.
struct Folding {
  Ratings all;
  PerSide<Buffer<RowNumber>> old_rows;            ///< For each own row; no_row if it is new.
  PerSide<std::vector<bool>> is_new;              ///< Whether the model has no ratings of it.
  PerSide<RatingMatrix> to_fit;                   ///< Both by user.
  PerSide<std::optional<RatingMatrix>> features;  ///< By own row.

  Folding(const Communicator& comm, const TrainedModel& model, const Ratings& fresh,
          const FreshTables& tables) {
    RatingsBuilder builder(comm, model.options.times != Times::none);
    const Ratings& old = model.known.whole(comm);
    builder.add(old);
    fresh.for_each_batch(
        comm, [](Count) { return true; },
        [&](RatingBatch batch) {
          // A rating without a time is as new as the model, and then grows old like any other.
          if (model.options.times != Times::none) batch.times.resize(batch.entries.size(), NAN);
          std::ranges::replace_if(
              batch.times, [](double time) { return std::isnan(time); },
              model.record.trained_on.times.present);
          builder.add(batch);
        });
    for (const Side side : both_sides) {
      if (const auto& given = tables[side]) add_ids(comm, given->table, side, builder);
    }
    all = std::move(builder).finish(model.takes_counts() ? Repeats::add_up : Repeats::last_stands);
    all.features = old.features;
    all.summary.features = old.summary.features;
    for (const Side side : both_sides) {
      const Dictionary& ids = all.ids[side];
      old_rows[side] = old.ids[side].find_all(comm, ids);
      is_new[side] = model.known.are_new(comm, side, old_rows[side]);
      if (const auto& given = tables[side]) {
        const Ratings& table = given->table.matrix;
        features[side] = RenumberedRatings{
            table,
            {ids.find_all(comm, table.ids.users),
             given->numbers}}.to_matrix(comm, ids.rows());
      }
    }

    const RatingMatrix news =
        where_item(comm, match(comm, fresh, all.ids).to_matrix(comm, all.ids.users.rows()), true);
    to_fit.users = where_item(comm, all.by_user.filtered([&](const Entry& entry, Count) {
      return !news.positions(entry.row - news.rows.begin).empty();
    }),
                              true);
    to_fit.items = where_item(comm, all.by_user, false);
  }

  [[nodiscard]] RatingMatrix where_item(const Communicator& comm, const RatingMatrix& by_user,
                                        bool is_known) const {
    const std::vector<RowNumber> is_new_item(is_new.items.begin(), is_new.items.end());
    std::vector<bool> is_kept;
    in_rounds(comm, by_user.size(), round_length(comm), [&](Range chunk) {
      for (const RowNumber flag :
           look_up(comm, all.ids.items.rows(), is_new_item, by_user.columns_at(chunk))) {
        is_kept.push_back((flag == 0) == is_known);
      }
    });
    return by_user.filtered([&](const Entry&, Count position) { return is_kept[position]; });
  }

  /// The rows that the model knew only from features, and that now have ratings.
  [[nodiscard]] Count first_rated(const Communicator& comm) const {
    Count count = 0;
    for (const Side side : both_sides) {
      for (std::size_t i = 0; i < old_rows[side].size(); ++i) {
        const bool was_unrated = is_new[side][i] && old_rows[side][i] != no_row;
        count += was_unrated && all.ids[side].own_counts()[i] > 0 ? 1 : 0;
      }
    }
    return comm.sum(count);
  }

  [[nodiscard]] Count known_users_to_fit(const Communicator& comm) const {
    Count count = 0;
    for (std::size_t i = 0; i < is_new.users.size(); ++i)
      count += !is_new.users[i] && !to_fit.users.positions(i).empty() ? 1 : 0;
    return comm.sum(count);
  }

  /// Without history, `all` holds only the fresh ratings; this counts the earlier ones in again.
  void count_earlier_ratings(const Communicator& comm, const Ratings& earlier) {
    for (const Side side : both_sides) {
      const Dictionary& old = earlier.ids[side];
      const Buffer<RowNumber> rows = all.ids[side].find_all(comm, old);
      const Router router(comm, rows.size(),
                          [&](std::size_t i) { return all.ids[side].rows().owner(rows[i]); });
      const auto arrived = router.send(
          [&](std::size_t i) { return std::array<Count, 2>{rows[i], old.own_counts()[i]}; });
      for (const auto& [row, count] : arrived)
        all.ids[side].own_counts()[row - all.ids[side].own().begin] += count;
    }
    all.count_unrated(comm);
  }
};

/// A part of the model over the joined ids.
Part widen(const Runtime& runtime, const TrainedModel& model, std::size_t index,
           const Folding& folding) {
  const Communicator& comm = runtime.comm;
  const std::shared_ptr<const Part> old = model.parts->all_tables(comm, index);
  Part part{.shared = old->shared};
  for (const TableSpec& table : model.method->tables_of(index)) {
    const Factors& before = old->tables[part.tables.size()];
    if (table.is_by_feature) {
      part.tables.push_back(before);
      continue;
    }
    part.tables.emplace_back(table.shape, folding.all.ids[table.side].rows(), comm.rank());
    copy_matching_rows(comm, before, folding.old_rows[table.side], part.tables.back());
  }
  for (const Side side : both_sides) {
    const std::optional<RatingMatrix>& features = folding.features[side];
    const NewRows newcomers(runtime, model, index, side, features ? &*features : nullptr);
    for (std::size_t i = 0; i < part[side].size(); ++i) {
      if (folding.old_rows[side][i] == no_row) newcomers.start(i, part, i);
    }
  }
  return part;
}

/// The model with the joined ids and ratings, and with each part fitted in turn.
ModelSource fit_parts(const Runtime& runtime, const TrainedModel& model, Folding& folding,
                      const ModelRecord& record, const std::optional<Destination>& output) {
  const Communicator& comm = runtime.comm;
  const Traits& traits = model.traits();
  Engine engine(comm, {{&folding.to_fit.users}, RatingView{&folding.to_fit.items}.transposed()},
                {folding.all.ids.users.rows(), folding.all.ids.items.rows()},
                traits.fold_in_half_sweeps.value_or(traits.half_sweeps), {runtime.budget()});
  const auto fitted = [&](std::size_t index) -> KeptPart {
    const Method& method = model.method->for_part(index);
    Part part = widen(runtime, model, index, folding);
    for (const Side side : both_sides) {
      if (comm.any(folding.to_fit[side].size() > 0))
        check_fit(method, side, method.fit_rows(engine, side, part, index));
    }
    return {std::make_shared<Part>(std::move(part)), model.parts->fallbacks(index)};
  };
  if (output) return save_model(comm, *output, record, *model.method, folding.all, fitted);
  std::vector<KeptPart> parts;
  for (const std::size_t index : traits.part_indices(record.parts)) parts.push_back(fitted(index));
  return ModelSource(std::make_shared<TrainedModel>(
      record, std::make_shared<Ratings>(std::move(folding.all)), std::move(parts)));
}

/// What a fold-in has changed.
struct Changes {
  PerSide<Count> added;
  Count refitted = 0;  ///< Known users.
  Count first_rated = 0;
};

/// The steps of a fold-in, whichever way it goes.
struct FoldIn {
  const Runtime& runtime;
  const TrainedModel& model;
  const Ratings& fresh;
  const std::string& name;  ///< Of the fresh ratings.
  const FoldInRequest& options;
  const FreshTables& tables;
  Changes changes{};

  void check() const {
    if (!tables.users && !tables.items && changes.added.users == fresh.ids.users.size() &&
        changes.added.items == fresh.ids.items.size()) {
      refuse(
          "none of the users or items in {} are known to the model, so there is nothing to fit "
          "them "
          "against; check the order of the columns ({}) and how the ids are written",
          name, option::columns);
    }
    if (!model.has_history() && changes.refitted > 0 && !options.refit) {
      refuse(
          "{} was trained with {}, so the earlier ratings of {} would be forgotten; if {} holds "
          "all "
          "their ratings, add {}",
          model.name, option::no_history, plural(changes.refitted, "known user"), name,
          option::refit);
    }
  }

  /// Without history, `all` sums up only the fresh ratings; this counts the earlier ones in again.
  [[nodiscard]] ModelRecord record_for(RatingSummary& all) const {
    if (!model.has_history()) {
      RatingSummary summary = model.known.summary();
      summary.rows = all.rows;
      summary.unrated = all.unrated;
      summary.ratings += all.ratings;
      summary.fingerprint += all.fingerprint;
      all = summary;
    }
    ModelRecord record = model.record;
    record.run.history = model.has_history() && options.history;
    record.run.added_ratings.clear();
    record.run.identity["data"] =
        fmt::format("folded in, with fingerprint {:016x}", all.fingerprint);
    return record;
  }

  ModelSource few_users(const Hdf5Reader& file, const Destination& output) {
    FewUsers users(runtime, model, file, fresh);
    changes = {{fresh.ids.users.size() - users.known_users(), 0}, users.known_users()};
    check();
    return users.write(record_for(users.summary()), output);
  }

  ModelSource anything(const std::optional<Destination>& output) {
    const Communicator& comm = runtime.comm;
    Folding folding(comm, model, fresh, tables);
    for (const Side side : both_sides)
      changes.added[side] = folding.all.ids[side].size() - model.known.size(side);
    changes.refitted = folding.known_users_to_fit(comm);
    changes.first_rated = folding.first_rated(comm);
    check();
    if (!model.has_history()) folding.count_earlier_ratings(comm, model.known.whole(comm));
    return fit_parts(runtime, model, folding, record_for(folding.all.summary), output);
  }
};

}  // namespace

ModelSource fold_in(const Runtime& runtime, ModelSource& source, RatingsSource* ratings,
                    const FoldInRequest& options) {
  const Communicator& comm = runtime.comm;
  if (ratings == nullptr && !options.features.users && !options.features.items) {
    refuse("there is nothing to fold in; give {}, {} or {}", ratings_argument,
           option::user_features, option::item_features);
  }
  std::optional<Destination> output;
  std::optional<JobLock> lock;
  if (options.output) {
    // The new model may replace the old one, which it contains.
    std::vector<Path> inputs = ratings != nullptr ? ratings->paths() : std::vector<Path>();
    add_paths(options.features, inputs);
    output = runtime.destination(*options.output, options.overwrite, inputs);
    check_destination(comm, *output);
    check_hdf5_name(output->path);
    lock.emplace(comm, output->path);
  }
  const TrainedModel& model = source.get(comm);
  FreshTables tables;
  for (const Side side : both_sides) {
    if (const auto& input = options.features[side])
      tables[side].emplace(runtime, model, *input, side);
  }
  std::shared_ptr<const Ratings> fresh;
  const std::string name = ratings != nullptr ? ratings->name() : "";
  if (ratings != nullptr) {
    const auto loaded =
        ratings->get(comm, model.options.feedback(), {}, model.options.optional_times());
    note_input(runtime.notify, *loaded);
    check_scale(model, loaded->summary.lowest, loaded->summary.highest, name);
    fresh = loaded;
  } else {
    fresh = std::make_shared<Ratings>(RatingsBuilder(comm).finish(Repeats::keep));
  }

  FoldIn job{runtime, model, *fresh, name, options, tables};
  ModelSource result = output && model.file && FewUsers::suit(comm, model, *fresh)
                           ? job.few_users(*model.file, *output)
                           : job.anything(output);
  const auto [added, refitted, first_rated] = job.changes;
  std::string change = fmt::format("{}, {} and {} fitted again", plural(added.users, "new user"),
                                   plural(added.items, "new item"), plural(refitted, "known user"));
  if (first_rated > 0)
    change += fmt::format("; the first ratings of {}", plural(first_rated, "id"));
  runtime.notify.field(output ? "Wrote" : "Folded in",
                       output ? fmt::format("{} with {}", output->path.string(), change) : change);
  return result;
}

}  // namespace rankfold
