#include "data/ratings.hpp"

#include <algorithm>

#include "comm/router.hpp"
#include "data/rating_view.hpp"
#include "data/statistics.hpp"

namespace rankfold {
namespace {

/// The `chosen` ratings at some positions. Its items are still rows, and have no ids.
void fill_batch(const Ratings& ratings, const RatingMask* chosen, Range positions,
                RatingBatch& batch) {
  const RatingMatrix& matrix = ratings.by_user;
  batch.ids.users.clear();
  batch.entries.clear();
  batch.times.clear();
  RowNumber user = no_row;
  matrix.for_each(positions, [&](Entry entry, Count at) {
    if (chosen != nullptr && !(*chosen)[at]) return;
    if (std::exchange(user, entry.row) != entry.row)
      batch.ids.users.push_back(ratings.ids.users.own_ids()[user - matrix.rows.begin]);
    entry.row = batch.ids.users.size() - 1;
    batch.entries.push_back(entry);
    if (!matrix.times.empty()) batch.times.push_back(matrix.times[at]);
  });
}

}  // namespace

void Ratings::summarise(const Communicator& comm) {
  summary.rows = {ids.users.size(), ids.items.size()};
  count_unrated(comm);
  by_user.columns.pack();
  describe_values(comm, by_user.values, summary);
  summary.times = describe_times(comm, by_user.times, by_user.size());
  if (summary.has_times()) summary.times.fingerprint = comm.sum(fingerprint_of_times(by_user));
  summary.fingerprint =
      summary.times.fingerprint + comm.sum(fingerprint_of_users(ids.users.own_ids(), by_user) +
                                           fingerprint_of_items(ids.items.own_ids()));
}

void Ratings::count_likes(const Communicator& comm) {
  if (!provenance.repeats_added || summary.cancelled == 0) return;
  const RatingMask others =
      by_user.where([](const Entry& entry, Count) { return entry.value <= 0; });
  ids.items.set_counts(RatingView{&by_user, true, &others}.own_counts(comm, ids.items.rows()));
  count_unrated(comm);
}

RatingSummary Ratings::summary_without_zeros(const Communicator& comm) const {
  RatingSummary rest = summary;
  if (summary.cancelled == 0) return rest;
  RatingMatrix matrix =
      by_user.filtered([](const Entry& entry, Count) { return entry.value != 0; });
  describe_values(comm, matrix.values, rest);
  for (const Side side : both_sides) {
    const auto counts = RatingView{&matrix, side == Side::items}.own_counts(comm, ids[side].rows());
    rest.unrated[side] = comm.sum(Count(std::ranges::count(counts, 0)));
  }
  return rest;
}

void Ratings::count_unrated(const Communicator& comm) {
  for (const Side side : both_sides)
    summary.unrated[side] = comm.sum(Count(std::ranges::count(ids[side].own_counts(), 0)));
}

void Ratings::for_each_round(const Communicator& comm, const RatingMask* chosen,
                             const RoundVisitor& visit) const {
  constexpr Count batch_length = 4 * task_length;
  std::vector<RatingBatch> batches;
  in_rounds(comm, by_user.size(), 2 * bulk_length(comm), [&](Range round) {
    batches.resize(divide_up(round.size(), batch_length));
    std::vector<Renumbering> items(batches.size());
    parallel_for(batches.size(), [&](std::size_t b, int) {
      std::vector<Entry>& entries = batches[b].entries;
      fill_batch(*this, chosen, round.chunk(b, batch_length), batches[b]);
      std::vector<RowNumber> columns(entries.size());
      std::ranges::transform(entries, columns.begin(), &Entry::column);
      items[b] = Renumbering(columns);
      for (std::size_t i = 0; i < entries.size(); ++i) entries[i].column = items[b].index[i];
    });
    const auto name_items = [&](std::size_t b, int) {
      const std::span rows = b < items.size() ? items[b].distinct : std::span<RowNumber>();
      IdList named = ids.items.ids_of(comm, rows);
      if (b < items.size()) batches[b].ids.items = std::move(named);
    };
    if (comm.size() == 1) {
      parallel_for(batches.size(), name_items);
    } else {
      for (Count b = 0, most = comm.max(Count{batches.size()}); b < most; ++b) name_items(b, 0);
    }
    visit(batches);
  });
}

Ratings assembled(const Communicator& comm, PerSide<Dictionary> ids, RatingMatrix by_user,
                  Repeats repeats) {
  const auto counts = ids.users.own_counts();
  const Count lines = comm.sum(std::reduce(counts.begin(), counts.end()));
  Ratings result{std::move(ids), std::move(by_user)};
  result.provenance.repeats = lines - comm.sum(result.by_user.size());
  result.provenance.repeats_added = repeats == Repeats::add_up;
  for (const Side side : both_sides) {
    if (result.provenance.repeats == 0) break;
    const RatingView view{&result.by_user, side == Side::items};
    result.ids[side].set_counts(view.own_counts(comm, result.ids[side].rows()));
  }
  result.summarise(comm);
  return result;
}

Buffer<RowNumber> look_up(const Communicator& comm, const Partition& partition,
                          std::span<const RowNumber> table, std::span<const RowNumber> rows) {
  const Count first = partition.range(comm.rank()).begin;
  return ask_owners(
      comm, rows, [&](RowNumber row) { return partition.owner(row); },
      [&](RowNumber row) { return table[row - first]; });
}

void RenumberedRatings::in_rounds(const Communicator& comm, Count length,
                                  const std::function<void(std::span<const Entry>)>& round) const {
  in_timed_rounds(comm, length, [&](auto entries, auto /*times*/) { round(entries); });
}

void RenumberedRatings::in_timed_rounds(
    const Communicator& comm, Count length,
    const std::function<void(std::span<const Entry>, std::span<const double>)>& round) const {
  const RatingMatrix& matrix = ratings.by_user;
  Buffer<Entry> entries;
  Buffer<double> times;
  rankfold::in_rounds(comm, matrix.size(), length, [&](Range chunk) {
    const auto items =
        look_up(comm, ratings.ids.items.rows(), numbers.items, matrix.columns.read(chunk));
    entries.resize_for_overwrite(chunk.size());
    times.resize_for_overwrite(matrix.times.empty() ? 0 : chunk.size());
    matrix.parallel_for_each(chunk, [&](const Entry& entry, Count at) {
      const Count i = at - chunk.begin;
      entries[i] = {numbers.users[entry.row - matrix.rows.begin], items[i], entry.value};
      if (!times.empty()) times[i] = matrix.times[at];
    });
    round(entries, times);
  });
}

void RenumberedRatings::deliver(const Communicator& comm, const Partition& users,
                                Assembler& assembler) const {
  const bool has_all = std::ranges::count(numbers.users, no_row) == 0;
  in_timed_rounds(comm, bulk_length(comm), [&](auto entries, auto times) {
    if (has_all) return assembler.deliver(comm, users, entries, times);
    const Bins bins(entries.size(), 2, [&](std::size_t i) { return entries[i].row == no_row; });
    Buffer<Entry> known(bins[0].size());
    Buffer<double> known_times(times.empty() ? 0 : known.size());
    parallel_steps(known.size(), [&](Count j) {
      known[j] = entries[bins.order[j]];
      if (!times.empty()) known_times[j] = times[bins.order[j]];
    });
    assembler.deliver(comm, users, known, known_times);
  });
}

RatingMatrix RenumberedRatings::to_matrix(const Communicator& comm, const Partition& users) const {
  const Range own = users.range(comm.rank());
  const auto row_at = [&](std::size_t i) { return numbers.users[i]; };
  const Router router(comm, numbers.users.size(), [&](std::size_t i) {
    return row_at(i) == no_row ? comm.rank() : users.owner(row_at(i));
  });
  const auto arrived = router.send([&](std::size_t i) {
    return std::array<Count, 2>{row_at(i), ratings.by_user.positions(i).size()};
  });
  Buffer<Count> counts(own.size());
  parallel_steps(arrived.size(), [&](Count j) {
    if (arrived[j][0] != no_row) counts[arrived[j][0] - own.begin] = arrived[j][1];
  });
  MatrixAssembler assembler(own, counts, ratings.by_user.values.levels,
                            grid_of(ratings.summary.times));
  deliver(comm, users, assembler);
  return std::move(assembler).finish(Repeats::keep);
}

RenumberedRatings match(const Communicator& comm, const Ratings& ratings,
                        const PerSide<Dictionary>& ids) {
  return {
      ratings,
      {ids.users.find_all(comm, ratings.ids.users), ids.items.find_all(comm, ratings.ids.items)}};
}

}  // namespace rankfold
