#include "inference/fold_in/fold_in_users.hpp"

#include "comm/router.hpp"
#include "inference/fold_in/user_fit.hpp"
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
  if (!model.file || (model.has_history() && !has_row_starts(*model.file)) || known.has_times() ||
      known.has_feature_table() || fresh.ids.users.size() > most_few_users ||
      fresh.summary.ratings > most_few_ratings)
    return false;
  const auto items = model.known.find(comm, Side::items, fresh.ids.items.own_ids());
  return !comm.any(std::ranges::count(items, no_row) > 0);
}

FewUsers::FewUsers(const Runtime& runtime, const TrainedModel& model, const Hdf5Reader& file,
                   const Ratings& fresh)
    : runtime_(runtime),
      model_(model),
      own_rows_(model.known.find(runtime.comm, Side::users, fresh.ids.users.own_ids())),
      known_users_(runtime.comm.sum(own_rows_.size() - std::ranges::count(own_rows_, no_row))),
      users_(gather(fresh)),
      spliced_(runtime.comm, file, users_) {
  summary().repeats = fresh.summary.ratings - users_.arrivals.size();
  summary().repeats_added = model.takes_counts();
}

ChangedUsers FewUsers::gather(const Ratings& fresh) {
  const Communicator& comm = runtime_.comm;
  const RatingMatrix kept = model_.known.ratings_of(comm, own_rows_);
  const Buffer<RowNumber> items = look_up(
      comm, fresh.ids.items.rows(), model_.known.find(comm, Side::items, fresh.ids.items.own_ids()),
      fresh.by_user.columns);
  std::vector<Entry> given = fresh.by_user.entries({0, fresh.by_user.size()});
  std::vector<RowNumber> arrivals;
  for (std::size_t at = 0; at < given.size(); ++at) {
    Entry& entry = given[at];
    entry.row -= fresh.by_user.rows.begin;
    entry.column = items[at];
    if (!std::ranges::binary_search(kept.columns_at(kept.positions(entry.row)), entry.column))
      arrivals.push_back(entry.column);
  }
  own_ratings_ = joined_ratings(model_, kept, given);

  const IdList& ids = fresh.ids.users.own_ids();
  ChangedUsers all{
      .ids = {comm.all_gather<char>(ids.bytes), joined_offsets(comm, ids.offsets)},
      .ratings = {.rows = {0, fresh.ids.users.size()},
                  .offsets = joined_offsets(comm, own_ratings_.offsets),
                  .columns = Buffer<RowNumber>(comm.all_gather<RowNumber>(own_ratings_.columns))},
      .arrivals = comm.all_gather<RowNumber>(arrivals)};
  all.ratings.values.floats = Buffer<float>(comm.all_gather<float>(own_ratings_.values.floats));
  std::ranges::sort(all.arrivals);
  return all;
}

ModelSource FewUsers::write(const ModelRecord& record, const Destination& output) const {
  const Communicator& comm = runtime_.comm;
  const Partition owners = comm.partition_of(own_rows_.size());
  const auto write_known = [&](Hdf5Writer& file) { spliced_.write(file, record.run.history); };
  const auto write_part = [&](Hdf5Writer& file, std::size_t index) {
    const FactorTable own = fit_users(runtime_, model_, index, own_ratings_, own_rows_);
    FactorTable fitted(own.shape(), owners.total());
    comm.all_gather(own.vector(0), fitted.vector(0), owners, own.stride() * sizeof(float));
    comm.all_gather(own.extras(0), fitted.extras(0), owners, own.shape().extras * sizeof(float));
    const std::vector<TableSpec> tables = model_.method->tables_of(index);
    for (const TableSpec& table : tables) {
      spliced_.write_table(file, part_group(index), table,
                           &table == &table_of(tables, Side::users) ? &fitted : nullptr);
    }
    file.values<double>(part_group(index) + "/shared", model_.parts->shared(index));
    write_fallbacks(file, part_group(index), model_.parts->fallbacks(index));
  };
  return ModelSource(output.path,
                     write_model(comm, output, record, model_.traits(), write_known, write_part));
}

}  // namespace rankfold
