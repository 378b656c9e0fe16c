#include "inference/audience.hpp"

#include <cmath>
#include <numeric>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/units.hpp"
#include "ingest/input_files.hpp"
#include "ingest/input_parts.hpp"
#include "ingest/ratings_source.hpp"

namespace rankfold {
namespace {

Router dealt_by_id(const Communicator& comm, const IdList& ids) {
  return {comm, ids.size(), [&](std::size_t i) {
            return static_cast<int>(bucket_of(ids[i]) % static_cast<Count>(comm.size()));
          }};
}

}  // namespace

IdList read_id_list(const Communicator& comm, const Input& input, Side side) {
  IdTable ids;
  open_ids(comm, input, side)->for_each_batch([&](const RatingBatch& batch) {
    for (const Entry& entry : batch.entries)
      ids.intern(batch.ids[side][side == Side::users ? entry.row : entry.column]);
  });
  return ids.take();
}

bool is_empty_file(const Communicator& comm, const Input& input) {
  const std::vector<Path> paths = paths_of(input);
  const auto is_empty = [](const Path& path) {
    std::error_code missing;
    return std::filesystem::file_size(path, missing) == 0;
  };
  return !paths.empty() && comm.any(comm.is_root() && std::ranges::all_of(paths, is_empty));
}

UserPairs::UserPairs(const Runtime& runtime, const TrainedModel& model, const Input& input,
                     ReadOptions options, const Ledger* known) {
  const Communicator& comm = runtime.comm;
  IdTable named;
  const auto reader = open_batches(comm, input, std::move(options));
  has_times = reader->facts().has_times;
  has_positions = reader->facts().has_positions;
  const std::vector<Path> paths = paths_of(input);
  std::optional<LedgerKeeper> ledger;
  if (known != nullptr)
    ledger.emplace(comm, paths.empty() ? std::vector<DataFile>() : list_input_files(comm, paths));
  std::vector<std::uint32_t> files;
  reader->for_each_batch([&](const RatingBatch& batch) {
    const Buffer<RowNumber> rows = model.known.find(comm, Side::items, batch.ids.items);
    items.add(batch.ids.items, rows);
    std::vector<RowNumber> positions(batch.ids.users.size(), no_row);
    for (std::size_t i = 0; i < batch.entries.size(); ++i) {
      const Entry& entry = batch.entries[i];
      RowNumber& user = positions[entry.row];
      if (user == no_row) user = named.intern(batch.ids.users[entry.row]);
      if (rows[entry.column] == no_row) continue;
      entries.push_back({user, rows[entry.column], entry.value});
      if (has_times) times.push_back(batch.times.empty() ? NAN : batch.times[i]);
    }
    total += batch.entries.size();
    if (!ledger) return;
    ledger->add({&batch, 1});
    files.resize(entries.size(), batch.file);
  });
  note_skipped(runtime.notify, reader->total());
  users = named.take();
  unknown = comm.sum(total - entries.size());
  total = comm.sum(total);
  description = reader->description();
  if (!ledger) return;

  const std::vector<LedgerEntry> given = std::move(*ledger).finish();
  const auto twins = replay_check(comm, *known, model.takes_counts()).find(given);
  std::vector<std::string> replays;
  for (std::size_t i = 0; i < twins.size(); ++i) {
    if (twins[i] != nullptr) replays.push_back(name_of(given[i]));
  }
  note_replays(runtime.notify, replays);
  drop_replays(twins, files);
}

void UserPairs::drop_replays(std::span<const LedgerEntry* const> twins,
                             std::span<const std::uint32_t> files) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (twins[files[i]] != nullptr) continue;
    if (has_times) times[kept] = times[i];
    entries[kept++] = entries[i];
  }
  entries.resize(kept);
  if (has_times) times.resize(kept);
}

UserPairs::UserPairs(const Communicator& comm, const FreshFeatures& features)
    : users(features.table.matrix.ids.users.own_ids()) {
  const Ratings& table = features.table.matrix;
  RenumberedRatings numbered{table, {Buffer<RowNumber>(users.size()), features.numbers}};
  std::iota(numbered.numbers.users.begin(), numbered.numbers.users.end(), 0);
  numbered.in_rounds(comm, round_length(comm), [&](std::span<const Entry> some) {
    entries.insert(entries.end(), some.begin(), some.end());
  });
}

UserPairs UserPairs::in_order(const Communicator& comm, const TrainedModel& model) const {
  UserPairs ordered = *this;
  ordered.has_times = true;
  ordered.times.resize(entries.size(), NAN);
  const TimeSummary& known = model.known.summary().times;
  const TimeGrid own = grid_of(times.size(), [&](Count i) { return times[i]; }).joined(comm);
  const bool are_dates =
      model.record.trained_on.times.is_clock() && !has_positions && own.latest >= known.start / 2;
  const double shift = are_dates || !own ? 0 : std::floor(known.latest + 1 - own.earliest) + 1;
  auto next = std::floor(std::max(known.latest, own.latest + shift)) +
              static_cast<double>(comm.partition_of(entries.size()).range(comm.rank()).begin);
  for (double& time : ordered.times) {
    next += 1;
    time = std::isnan(time) ? next : time + shift;
  }
  return ordered;
}

void UserPairs::check_items(const Runtime& runtime, const Input& input) const {
  if (unknown == 0) return;
  const bool is_request =
      paths_of(input).empty() && runtime.comm.sum(Count{users.size()}) <= most_newcomers;
  if (!is_request && items.are_a_mismatch(runtime.comm, input, total)) {
    refuse(
        "none of the items in {} are known to the model; check the order of the columns and how "
        "the ids are written",
        name_of(input));
  }
  runtime.notify.warn("left out {} of {} whose item the model does not know",
                      plural(unknown, "pair"), name_of(input));
}

Audience::Audience(const Communicator& comm, const IdList& named) {
  const Router router = dealt_by_id(comm, named);
  const IdList arrived = router.send_ids(named);
  std::vector<RowNumber> numbers;
  const auto is_first = router.reply([&](std::size_t j) {
    const std::size_t before = listed_.ids().size();
    return numbers.emplace_back(listed_.intern(arrived[j])) == before;
  });
  for (std::size_t i = 0; i < named.size(); ++i) {
    if (is_first[i]) own_.push_back(named[i]);
  }
  places_ = comm.partition_of(own_.size());
  auto next = narrow<RowNumber>(places_.range(comm.rank()).begin);
  std::vector<RowNumber> given;
  for (const bool first : is_first) given.push_back(first ? next++ : no_row);
  const auto places = router.send([&](std::size_t i) { return given[i]; });
  listed_places_.resize(listed_.ids().size());
  for (std::size_t j = 0; j < places.size(); ++j) {
    if (places[j] != no_row) listed_places_[numbers[j]] = places[j];
  }
}

Buffer<RowNumber> Audience::find(const Communicator& comm, const IdList& ids) {
  if (all_ != nullptr) return all_->find(comm, ids);
  const Router router = dealt_by_id(comm, ids);
  const IdList asked = router.send_ids(ids);
  return router.reply([&](std::size_t j) {
    const RowNumber number = listed_.intern(asked[j]);
    return number < listed_places_.size() ? listed_places_[number] : no_row;
  });
}

RatingMatrix Audience::gather(const Communicator& comm, const UserPairs& pairs, Repeats repeats) {
  const Buffer<RowNumber> places = find(comm, pairs.users);
  const auto place_of = [&](std::size_t i) { return places[pairs.entries[i].row]; };
  std::vector<Count> kept;
  for (std::size_t i = 0; i < pairs.entries.size(); ++i) {
    if (place_of(i) != no_row) kept.push_back(i);
  }
  // In one round, so that they arrive in input order.
  const Router router(comm, kept.size(),
                      [&](std::size_t i) { return places_.owner(place_of(kept[i])); });
  Buffer<Entry> arrived = router.send([&](std::size_t i) {
    return Entry{place_of(kept[i]), pairs.entries[kept[i]].column, pairs.entries[kept[i]].value};
  });
  Buffer<double> times;
  if (pairs.has_times) times = router.send([&](std::size_t i) { return pairs.times[kept[i]]; });
  const Range mine = places_.range(comm.rank());
  std::vector<Count> counts(mine.size());
  for (Entry& entry : arrived) ++counts[entry.row -= mine.begin];
  MatrixAssembler assembler({0, mine.size()}, counts, {},
                            grid_of(times.size(), [&](Count i) { return times[i]; }));
  assembler.place(arrived, times);
  return std::move(assembler).finish(repeats);
}

}  // namespace rankfold
