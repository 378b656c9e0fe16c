#include "inference/fold_in/folding.hpp"

#include "comm/router.hpp"
#include "data/merge.hpp"
#include "exchange/row_fetch.hpp"
#include "inference/fold_in/user_fit.hpp"

namespace rankfold {

Folding::Folding(const Runtime& runtime, const TrainedModel& model, const Ratings& fresh,
                 const FreshTables& tables, const Cut& cut)
    : runtime_(runtime), comm_(runtime.comm), model_(model) {
  merge_with(fresh, tables, cut);
  for (const Side side : both_sides) {
    const Dictionary& ids = all_.ids[side];
    old_rows_[side] = model.known.ids(comm_, side).find_all(comm_, ids);
    is_new_[side] = model.known.are_new(comm_, side, old_rows_[side]);
    if (const auto& given = tables[side]) {
      const Ratings& table = given->table.matrix;
      const RenumberedRatings placed{table, {ids.find_all(comm_, table.ids.users), given->numbers}};
      features_[side] = placed.to_matrix(comm_, ids.rows());
    }
  }
  footings_ = footing_of(comm_, model, old_rows_.items);

  const FootedRatings all = footed(all_.by_user);
  const RatingMatrix news = match(comm_, fresh, all_.ids).to_matrix(comm_, all_.ids.users.rows());
  to_fit_.users = users_to_fit(model, all, footed(news));
  to_fit_.items = all_.by_user.filtered([&](const Entry& entry, Count at) {
    return all.footings[at] != Footing::trained && (entry.value != 0 || !model.takes_counts());
  });
  for (std::size_t i = 0; i < is_new_.users.size(); ++i) {
    is_unanchored_.push_back(model.has_history() && !to_fit_.items.positions(i).empty() &&
                             all.best(i) != Footing::trained);
  }
  count_changes();
  times_ = all_.summary.times;
  change_ = {fresh.summary.has_times(), static_cast<bool>(cut),
             comm_.any(to_fit_.items.size() > 0)};
  if (!model.has_history()) count_earlier_ratings();
}

void Folding::merge_with(const Ratings& fresh, const FreshTables& tables, const Cut& cut) {
  const Ratings& old = model_.known.whole(comm_);
  const Ratings remaining = cut ? cut.apply(comm_, old, {true, true}) : Ratings();
  if (cut) changes_.forgotten = old.ids.users.size() - remaining.ids.users.size();
  PerSide<Ratings> described;
  for (const Side side : both_sides) {
    const auto& given = tables[side];
    described[side] = only_ids(given ? given->table.matrix.ids.users : Dictionary(), side);
  }
  const std::array<const Ratings*, 4> parts{cut ? &remaining : &old, &fresh, &described.users,
                                            &described.items};
  all_ = merge(comm_, parts, merge_rule(model_));
  all_.features = old.features;
  all_.summary.features = old.summary.features;
}

FootedRatings Folding::footed(const RatingMatrix& by_user) const {
  std::vector<RowNumber> table(footings_.size());
  std::ranges::transform(footings_, table.begin(), [](Footing own) { return RowNumber(own); });
  FootedRatings ratings{by_user, std::vector<Footing>(by_user.size())};
  in_rounds(comm_, by_user.size(), bulk_length(comm_), [&](Range chunk) {
    const auto found = look_up(comm_, all_.ids.items.rows(), table, by_user.columns.read(chunk));
    parallel_steps(chunk.size(),
                   [&](Count i) { ratings.footings[chunk.begin + i] = Footing(found[i]); });
  });
  return ratings;
}

bool Folding::is_refitted(std::size_t item) const {
  return footings_[item] != Footing::trained && all_.ids.items.own_counts()[item] > 0;
}

void Folding::count_changes() {
  std::array<Count, 4> counts{};
  auto& [users, items, refitted, first_rated] = counts;
  for (const Side side : both_sides) {
    (side == Side::users ? users : items) = std::ranges::count(old_rows_[side], no_row);
    for (std::size_t i = 0; i < old_rows_[side].size(); ++i) {
      const bool was_unrated = is_new_[side][i] && old_rows_[side][i] != no_row;
      first_rated += was_unrated && all_.ids[side].own_counts()[i] > 0 ? 1 : 0;
    }
  }
  for (std::size_t i = 0; i < is_new_.users.size(); ++i)
    refitted += !is_new_.users[i] && !to_fit_.users.positions(i).empty() ? 1 : 0;
  comm_.sum_in_place(counts);
  changes_ = {{users, items}, refitted, first_rated, changes_.forgotten};
}

// Without history, the merged ratings are only the fresh ones.
void Folding::count_earlier_ratings() {
  for (const Side side : both_sides) {
    const Dictionary& old = model_.known.ids(comm_, side);
    Dictionary& ids = all_.ids[side];
    const Buffer<RowNumber> rows = ids.find_all(comm_, old);
    const Router router(comm_, rows.size(), [&](std::size_t i) {
      return rows[i] == no_row ? comm_.rank() : ids.rows().owner(rows[i]);
    });
    const auto arrived = router.send(
        [&](std::size_t i) { return std::array<Count, 2>{rows[i], old.own_counts()[i]}; });
    for (const auto& [row, count] : arrived)
      (row == no_row ? changes_.forgotten_ratings : ids.own_counts()[row - ids.own().begin]) +=
          count;
  }
  changes_.forgotten_ratings = comm_.sum(changes_.forgotten_ratings);
  all_.count_unrated(comm_);
}

void Folding::renumber_items(Factors& table) const {
  const Dictionary& old = model_.known.ids(comm_, Side::items);
  const Buffer<RowNumber> numbers = all_.ids.items.find_all(comm_, old);
  const std::size_t k = table.shape().k;
  in_rounds(comm_, table.size() * k, bulk_length(comm_), [&](Range round) {
    const auto cell = [&](Count i) -> float& {
      return table.vector((round.begin + i) / k)[(round.begin + i) % k];
    };
    const Buffer<RowNumber> found =
        look_up(comm_, old.rows(), numbers,
                listed(round.size(), [&](Count i) { return std::bit_cast<RowNumber>(cell(i)); }));
    parallel_steps(round.size(), [&](Count i) { cell(i) = std::bit_cast<float>(found[i]); });
  });
}

/// A part of the model over the merged ids, or one that `is_empty`, as before training.
Part Folding::widen(std::size_t index, bool is_empty) const {
  const std::shared_ptr<const Part> old = model_.parts->all_tables(comm_, index);
  Part part{.numbers = is_empty ? model_.specs[index].method.layout.numbers : old->numbers};
  for (const TableSpec& table : model_.specs[index].tables) {
    const Factors& before = old->tables[part.tables.size()];
    if (table.is_by_feature) {
      part.tables.push_back(before);
      continue;
    }
    part.tables.emplace_back(table.shape, all_.ids[table.side].rows(), comm_.rank());
    if (is_empty) continue;
    copy_matching_rows(comm_, before, old_rows_[table.side], part.tables.back());
    if (table.names_items) renumber_items(part.tables.back());
  }
  if (model_.specs[index].method.counting() != nullptr) return part;
  for (const Side side : both_sides) {
    const std::optional<RatingMatrix>& features = features_[side];
    const NewRows newcomers(runtime_, model_, index, side, features ? &*features : nullptr);
    parallel_steps(part[side].size(), [&](Count i) {
      if (old_rows_[side][i] == no_row) newcomers.start(i, part, i);
    });
  }
  return part;
}

void Folding::fit_part(Engine& engine, std::size_t index, Part& part) const {
  const Method& method = model_.specs[index].method;
  const auto fit_side = [&](Side side) {
    check_fit(method, side, method.fit_rows(engine, side, part, model_.specs[index].number));
  };
  if (comm_.any(to_fit_.users.size() > 0)) fit_side(Side::users);
  if (!comm_.any(to_fit_.items.size() > 0)) return;

  // A user whose row rests only on such items would tell them what they told the user.
  const NewRows users(runtime_, model_, index, Side::users, nullptr);
  const NewRows items(runtime_, model_, index, Side::items, nullptr);
  const Factors fitted = part[Side::users];
  parallel_steps(fitted.size(), [&](Count i) {
    if (is_unanchored_[i]) users.restart(part, i);
  });
  parallel_steps(footings_.size(), [&](Count i) {
    if (is_refitted(i)) items.restart(part, i);
  });
  fit_side(Side::items);
  part[Side::users] = fitted;
}

Part Folding::counted(std::size_t index, const Counting& method) const {
  if (!method.is_outdated_by(change_)) return widen(index, false);
  Part part = widen(index, model_.has_history());
  RatingView picks{&all_.by_user};
  RatingMask again;
  // Without history, fresh ratings are added to what has been counted. Known users bring all
  // theirs.
  if (const double until = method.present(part.numbers);
      !model_.has_history() && !std::isnan(until)) {
    again = all_.by_user.where([&](const Entry& entry, Count at) {
      return !is_new_.users[entry.row - all_.by_user.rows.begin] &&
             !(all_.by_user.times.or_none(at) > until);
    });
    picks.left_out = &again;
  }
  method.count({comm_, picks, all_.ids.items.rows(), method.only_likes, runtime_.budget()}, times_,
               part);
  return part;
}

ModelSource Folding::fit(ModelRecord record, const std::optional<Destination>& output) && {
  std::vector<RowNumber> folded;
  for (std::size_t i = 0; i < footings_.size() && record.run.history; ++i) {
    if (is_refitted(i)) folded.push_back(all_.ids.items.own().begin + i);
  }
  record.folded_items = comm_.all_gather<RowNumber>(folded);

  Engine engine(comm_, {{&to_fit_.users}, RatingView{&to_fit_.items}.transposed()},
                {all_.ids.users.rows(), all_.ids.items.rows()}, model_.components.half_sweeps(true),
                {runtime_.budget()});
  const auto fitted = [&](std::size_t index) -> KeptPart {
    const Counting* counting = model_.specs[index].method.counting();
    Part part = counting != nullptr ? counted(index, *counting) : widen(index, false);
    if (counting == nullptr) fit_part(engine, index, part);
    return {std::make_shared<Part>(std::move(part)), model_.parts->fallbacks(index)};
  };
  if (output) return save_model(comm_, *output, record, model_.components, all_, fitted);

  std::vector<KeptPart> parts;
  parts.reserve(model_.specs.size());
  for (std::size_t index = 0; index < model_.specs.size(); ++index) parts.push_back(fitted(index));
  return ModelSource(std::make_shared<TrainedModel>(
      std::move(record), std::make_shared<Ratings>(std::move(all_)), std::move(parts)));
}

}  // namespace rankfold
