#include "inference/fold_in/fold_in_users.hpp"

#include "comm/router.hpp"
#include "data/merge.hpp"
#include "inference/fold_in/user_fit.hpp"
#include "models/counting.hpp"
#include "store/model_file.hpp"
#include "store/ratings_lookup.hpp"

namespace rankfold {
namespace {

// Every rank holds all that changes.
constexpr Count most_few_users = 10'000;
constexpr Count most_few_ratings = 1'000'000;

/// The offsets of all ranks' runs, joined in rank order.
std::vector<Count> joined_offsets(const Communicator& comm, std::span<const Count> own) {
  std::vector<Count> lengths(own.size() - 1);
  std::transform(own.begin() + 1, own.end(), own.begin(), lengths.begin(), std::minus());
  std::vector<Count> offsets{0};
  for (const Count length : comm.all_gather<Count>(lengths))
    offsets.push_back(offsets.back() + length);
  return offsets;
}

}  // namespace

bool FewUsers::suit(const Communicator& comm, const TrainedModel& model, const Ratings& fresh) {
  const RatingSummary& known = model.known.summary();
  if (!model.file || (model.has_history() && !has_row_starts(*model.file)) ||
      known.has_feature_table() || known.unrated.users > 0 ||
      (model.takes_counts() && fresh.summary.cancelled > 0) ||
      fresh.ids.users.size() > most_few_users || fresh.summary.ratings > most_few_ratings)
    return false;
  for (const PartSpec& spec : model.specs) {
    const Counting* counting = spec.method.counting();
    if (counting != nullptr && counting->is_outdated_by({.is_dated = fresh.summary.has_times()}))
      return false;
  }
  const auto are_all_trained = [&](std::span<const RowNumber> items) {
    return !comm.any(std::ranges::any_of(footing_of(comm, model, items), [](Footing footing) {
      return footing != Footing::trained;
    }));
  };
  if (!are_all_trained(model.known.find(comm, Side::items, fresh.ids.items.own_ids())))
    return false;
  if (model.record.folded_items.empty()) return true;
  // An item that was folded in follows its users.
  const auto users = model.known.find(comm, Side::users, fresh.ids.users.own_ids());
  return are_all_trained(model.known.ratings_of(comm, users).columns);
}

FewUsers::FewUsers(const Runtime& runtime, const TrainedModel& model, const Hdf5Reader& file,
                   const Ratings& fresh)
    : runtime_(runtime),
      model_(model),
      own_rows_(model.known.find(runtime.comm, Side::users, fresh.ids.users.own_ids())),
      known_users_(runtime.comm.sum(own_rows_.size() - std::ranges::count(own_rows_, no_row))),
      users_(gather(fresh)),
      spliced_(runtime.comm, file, users_) {
  spliced_.provenance.add(fresh.provenance);
  spliced_.provenance.repeats += repeats_;
  spliced_.provenance.repeats_added = model.takes_counts();
}

ChangedUsers FewUsers::gather(const Ratings& fresh) {
  const Communicator& comm = runtime_.comm;
  const RatingMatrix kept = model_.known.ratings_of(comm, own_rows_);
  const Buffer<RowNumber> items = look_up(
      comm, fresh.ids.items.rows(), model_.known.find(comm, Side::items, fresh.ids.items.own_ids()),
      fresh.by_user.columns);
  RatingMatrix given = fresh.by_user;
  given.rows = kept.rows;
  given.columns = items;
  const RatingMatrix merged = merge(kept, given, merge_rule(model_));
  std::vector<RowNumber> arrivals;
  const auto is_counted = [&](const Entry& entry, Count) {
    return entry.value > 0 || !model_.takes_counts();
  };
  const RatingMatrix before = kept.filtered(is_counted);
  const RatingMatrix after = merged.filtered(is_counted);
  for (std::size_t i = 0; i < kept.rows.size(); ++i) {
    std::ranges::set_difference(after.columns_at(after.positions(i)),
                                before.columns_at(before.positions(i)),
                                std::back_inserter(arrivals));
  }
  repeats_ = comm.sum(kept.size() + given.size() - merged.size());
  const FootedRatings all_footed{merged, footing_of(comm, model_, merged.columns)};
  to_fit_ = users_to_fit(model_, all_footed, all_footed);

  const IdList& ids = fresh.ids.users.own_ids();
  ChangedUsers all{
      .ids = {comm.all_gather<char>(ids.bytes), joined_offsets(comm, ids.offsets)},
      .ratings = {.rows = {0, fresh.ids.users.size()},
                  .offsets = joined_offsets(comm, merged.offsets),
                  .columns = Buffer<RowNumber>(comm.all_gather<RowNumber>(merged.columns))},
      .arrivals = comm.all_gather<RowNumber>(arrivals)};
  all.ratings.values.floats = Buffer<float>(comm.all_gather<float>(merged.values.floats));
  std::vector<double> times = merged.times.read({0, merged.size()});
  times.resize(merged.size(), NAN);
  all.ratings.times = RatingTimes(comm.all_gather<double>(times));
  std::ranges::sort(all.arrivals);
  return all;
}

ModelSource FewUsers::write(const ModelRecord& record, const Destination& output) const {
  const Communicator& comm = runtime_.comm;
  const Partition owners = comm.partition_of(own_rows_.size());
  const auto write_known = [&](Hdf5Writer& file) { spliced_.write(file, record.run.history); };
  const auto write_part = [&](Hdf5Writer& file, std::size_t index) {
    const FactorTable own = fit_users(runtime_, model_, index, to_fit_, own_rows_);
    FactorTable fitted(own.shape(), owners.total());
    comm.all_gather(own.vector(0), fitted.vector(0), owners, own.stride() * sizeof(float));
    comm.all_gather(own.extras(0), fitted.extras(0), owners, own.shape().extras * sizeof(float));
    const std::vector<TableSpec>& tables = model_.specs[index].tables;
    for (const TableSpec& table : tables) {
      spliced_.write_table(file, model_.specs[index].group, table,
                           &table == &table_of(tables, Side::users) ? &fitted : nullptr);
    }
    write_numbers(file, model_.specs[index], model_.parts->numbers(index));
    write_fallbacks(file, model_.specs[index].group, model_.parts->fallbacks(index));
  };
  return ModelSource(output.path,
                     write_model(comm, output, record, model_.components, write_known, write_part));
}

}  // namespace rankfold
