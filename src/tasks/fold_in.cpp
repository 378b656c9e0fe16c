#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/units.hpp"
#include "data/ratings_builder.hpp"
#include "exchange/row_fetch.hpp"
#include "tasks/messages.hpp"
#include "tasks/stored_model.hpp"
#include "tasks/use_model.hpp"

namespace rankfold {
namespace {

void check_scale(const StoredModel& stored, const RatingSummary& fresh, const std::string& name) {
  const RatingSummary& old = stored.record.trained_on;
  const double slack = (old.highest - old.lowest) / 2;
  if (stored.plan.recipe.takes_counts ||
      (fresh.lowest >= old.lowest - slack && fresh.highest <= old.highest + slack))
    return;
  refuse(
      "{} has ratings from {:g} to {:g}, but the model was trained on {:g} to {:g}; use the same "
      "scale",
      name, fresh.lowest, fresh.highest, old.lowest, old.highest);
}

/// A model's ratings joined with fresh ones, and which of them each side is fitted to.
///
/// Users with a fresh rating of a known item are fitted first, to all their ratings of known
/// items. New items are fitted next, to all their ratings. Every other row stays as it is.
struct Folding {
  Ratings all;
  PerSide<Buffer<RowNumber>> old_rows;  ///< For each own row; no_row if it is new.
  PerSide<RatingMatrix> to_fit;         ///< Both by user.

  Folding(const Communicator& comm, const StoredModel& stored, const Ratings& fresh) {
    RatingsBuilder builder(comm);
    builder.add(stored.ratings);
    builder.add(fresh);
    all = std::move(builder).finish(stored.plan.recipe.takes_counts ? Repeats::add_up
                                                                    : Repeats::last_stands);
    for (const Side side : both_sides)
      old_rows[side] = stored.ratings.ids[side].find_all(comm, all.ids[side]);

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
    std::vector<bool> is_kept;
    in_rounds(comm, by_user.size(), round_length(comm), [&](Range chunk) {
      for (const RowNumber old :
           look_up(comm, all.ids.items.rows(), old_rows.items, by_user.columns_at(chunk))) {
        is_kept.push_back((old != no_row) == is_known);
      }
    });
    return by_user.filtered([&](const Entry&, Count position) { return is_kept[position]; });
  }

  [[nodiscard]] Count known_users_to_fit(const Communicator& comm) const {
    Count count = 0;
    for (std::size_t i = 0; i < old_rows.users.size(); ++i) {
      count += old_rows.users[i] != no_row && !to_fit.users.positions(i).empty() ? 1 : 0;
    }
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
    RatingSummary summary = earlier.summary;
    summary.rows = all.summary.rows;
    summary.ratings += all.summary.ratings;
    summary.fingerprint += all.summary.fingerprint;
    all.summary = summary;
  }
};

/// A part of the stored model over the joined ids. New users and items start as the average one.
Part widen(const Communicator& comm, const StoredModel& stored, std::size_t index,
           const Folding& folding) {
  const Part old = stored.part(comm, index, true);
  const Fallbacks fallbacks = stored.fallbacks(index);
  Part part{{}, old.shared};
  for (const TableSpec& table : stored.model->tables(index)) {
    const std::size_t t = part.tables.size();
    Factors& rows =
        part.tables.emplace_back(table.shape, folding.all.ids[table.side].rows(), comm.rank());
    for (std::size_t i = 0; t < 2 && i < rows.size(); ++i)
      rows.set_row(i, fallbacks[table.side].row(0));
    copy_matching_rows(comm, old.tables[t], folding.old_rows[table.side], rows);
  }
  return part;
}

}  // namespace

void fold_in(const Job& job, const Path& model, const RatingsInput& ratings,
             const Destination& output, FoldInOptions options) {
  const Communicator& comm = job.comm;
  check_destination(comm, output);
  const JobLock lock(comm, output.path);
  StoredModel stored(comm, model);
  const bool has_history = has_matrix(stored.file);
  if (has_history) read_matrix(stored.file, comm, stored.ratings);
  const LoadedRatings fresh = load_ratings(comm, ratings, stored.plan.feedback());
  note_input(job.console, fresh);
  check_scale(stored, fresh.summary, ratings.name());

  Folding folding(comm, stored, fresh);
  const PerSide<Count> added{folding.all.ids.users.size() - stored.ratings.ids.users.size(),
                             folding.all.ids.items.size() - stored.ratings.ids.items.size()};
  if (added.users == fresh.ids.users.size() && added.items == fresh.ids.items.size()) {
    refuse(
        "none of the users or items in {} are known to the model, so there is nothing to fit them "
        "against; "
        "check the order of the columns (--columns) and how the ids are written",
        ratings.name());
  }
  const Count refitted = folding.known_users_to_fit(comm);
  if (!has_history && refitted > 0 && !options.refit) {
    refuse(
        "{} was trained with --no-history, so the earlier ratings of {} would be forgotten; if {} "
        "holds all "
        "their ratings, add --refit",
        model.string(), plural(refitted, "known user"), ratings.name());
  }
  if (!has_history) folding.count_earlier_ratings(comm, stored.ratings);

  ModelRecord record = stored.record;
  record.run.history = has_history && options.history;
  record.run.added_ratings.clear();
  record.run.identity["data"] =
      fmt::format("folded in, with fingerprint {:016x}", folding.all.summary.fingerprint);
  Hdf5Writer file(comm, output, "model");
  write_model_head(file, comm, record, folding.all, record.run.history);
  Engine engine(comm, {{&folding.to_fit.users}, RatingView{&folding.to_fit.items}.transposed()},
                {folding.all.ids.users.rows(), folding.all.ids.items.rows()},
                stored.model->fold_in_half_sweeps(), {job.budget()});
  for (std::size_t index = 0; index < record.parts; ++index) {
    Part part = widen(comm, stored, index, folding);
    for (const Side side : both_sides) {
      if (comm.any(folding.to_fit[side].size() > 0))
        stored.model->fold_in(engine, side, part, index);
    }
    write_part(file, part_group(index), part, stored.model->tables(index));
    write_fallbacks(file, part_group(index), stored.fallbacks(index));
  }
  file.publish();
  job.console.field("Wrote",
                    fmt::format("{} with {}, {} and {} fitted again", output.path.string(),
                                plural(added.users, "new user"), plural(added.items, "new item"),
                                plural(refitted, "known user")));
}

}  // namespace rankfold
