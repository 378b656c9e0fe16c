#include "data/building/ratings_builder.hpp"

#include <malloc.h>

#include "comm/router.hpp"
#include "data/building/waiting_ids.hpp"
#include "data/packing/packing_assembler.hpp"

namespace rankfold {
namespace {

/// Where each batch's things stand among those of all.
template <class Size>
Partition places_in(std::span<const RatingBatch> batches, Size size) {
  std::vector<Count> sizes(batches.size());
  std::ranges::transform(batches, sizes.begin(), size);
  return Partition::of_sizes(sizes);
}

/// The ids of one side of several batches, one list after the other.
struct JoinedIds {
  Partition places;
  IdList ids;
  Buffer<Count> counts;

  void join(std::span<const RatingBatch> batches, Side side) {
    places = places_in(batches, [&](const auto& batch) { return batch.ids[side].size(); });
    const Partition bytes =
        places_in(batches, [&](const auto& batch) { return batch.ids[side].bytes.size(); });
    ids.bytes.resize(bytes.total());
    ids.offsets.resize(places.total() + 1);
    counts.resize_for_overwrite(places.total());
    parallel_for(batches.size(), [&](std::size_t b, int) {
      const IdList& own = batches[b].ids[side];
      const Count first = places.range(narrow<int>(b)).begin;
      const Count first_byte = bytes.range(narrow<int>(b)).begin;
      std::ranges::copy(own.bytes, ids.bytes.data() + first_byte);
      for (Count i = 1; i <= own.size(); ++i) ids.offsets[first + i] = first_byte + own.offsets[i];
      std::fill_n(counts.data() + first, own.size(), 0);
      for (const Entry& entry : batches[b].entries)
        ++counts[first + (side == Side::users ? entry.row : entry.column)];
    });
  }
};

}  // namespace

struct RatingsBuilder::State {
  Communicator comm;
  PerSide<WaitingIds> ids{WaitingIds(comm), WaitingIds(comm)};
  WaitingRatings waiting{WaitingIds::shelf_count};  ///< By ticket, where their users wait.
  TimeGrid grid{};
  LevelFinder values{};
  Count source = 0;

  // For one round.
  PerSide<JoinedIds> joined{};
  Buffer<Entry> entries{};
  Buffer<double> times{};

  /// Puts the lines of all batches in `entries` and `times`, under their tickets. Collective.
  void check_in(std::span<const RatingBatch> batches) {
    PerSide<Buffer<RowNumber>> tickets;
    for (const Side side : both_sides) {
      joined[side].join(batches, side);
      tickets[side] = ids[side].check_in(joined[side].ids, joined[side].counts);
    }
    const Partition lines = places_in(batches, [](const auto& one) { return one.entries.size(); });
    const bool has_times =
        comm.any(std::ranges::any_of(batches, [](const auto& one) { return !one.times.empty(); }));
    entries.resize_for_overwrite(lines.total());
    times.resize_for_overwrite(has_times ? lines.total() : 0);
    values += parallel_sum(batches.size(), 1, [&](Range one) {
      const RatingBatch& batch = batches[one.begin];
      const int b = narrow<int>(one.begin);
      const RowNumber* users = tickets.users.data() + joined.users.places.range(b).begin;
      const RowNumber* items = tickets.items.data() + joined.items.places.range(b).begin;
      LevelFinder finder;
      Entry* out = entries.data() + lines.range(b).begin;
      for (const Entry& entry : batch.entries) {
        *out++ = {users[entry.row], items[entry.column], entry.value};
        finder.add(entry.value);
      }
      for (std::size_t i = 0; has_times && i < batch.entries.size(); ++i)
        times[lines.range(b).begin + i] = batch.times.empty() ? NAN : batch.times[i];
      return finder;
    });
    route(has_times);
  }

  /// Sends those lines to where their users wait. Collective.
  void route(bool has_times) {
    grid += grid_of(times.size(), [&](Count i) { return times[i]; });
    const auto shelve = [&](const Buffer<Entry>& lines, const Buffer<double>& their_times,
                            const Partition& senders) {
      const Bins shelves(lines.size(), WaitingIds::shelf_count,
                         [&](std::size_t i) { return WaitingIds::shelf_of(lines[i].row); });
      waiting.add(lines, their_times, shelves, senders, source * comm.size());
    };
    if (comm.size() == 1) return shelve(entries, times, Partition({0, entries.size()}));
    in_rounds(comm, entries.size(), bulk_length(comm), [&](Range chunk) {
      const Router router(comm, chunk.size(), [&](std::size_t i) {
        return ids.users.holder(entries[chunk.begin + i].row);
      });
      const auto arrived = router.send([&](std::size_t i) { return entries[chunk.begin + i]; });
      const auto time = [&](std::size_t i) { return times[chunk.begin + i]; };
      shelve(arrived, has_times ? router.send(time) : Buffer<double>(), router.arrivals());
    });
  }

  /// Sends a shelf's ratings, under their row numbers, to the owners of their users. A user's
  /// ratings all come from one shelf, so they stay in input order. A shelf's users are consecutive
  /// rows, so the matrix takes up memory no faster than the shelves give it back. Collective.
  void deliver(std::size_t shelf, Assembler& assembler, const Partition& users) {
    waiting.put_in_order(shelf);
    in_rounds(comm, waiting.size(shelf), bulk_length(comm), [&](Range round) {
      waiting.read(shelf, round, static_cast<bool>(grid), entries, times);
      parallel_steps(entries.size(), [&](Count i) {
        entries[i].row = ids.users.row_of(entries[i].row);
        if (comm.size() == 1) entries[i].column = ids.items.row_of(entries[i].column);
      });
      if (comm.size() > 1) number_items();
      assembler.deliver(comm, users, entries, times);
    });
    waiting.clear(shelf);
  }

  /// Replaces the items' tickets by their rows, wherever they wait. Collective.
  void number_items() {
    const auto columns = ask_owners(
        comm, listed(entries.size(), [&](Count i) { return entries[i].column; }),
        [&](RowNumber ticket) { return ids.items.holder(ticket); },
        [&](RowNumber ticket) { return ids.items.row_of(ticket); });
    parallel_steps(entries.size(), [&](Count i) { entries[i].column = columns[i]; });
  }
};

RatingsBuilder::RatingsBuilder(const Communicator& comm)
    : state_(std::make_unique<State>(State{comm})) {}

RatingsBuilder::~RatingsBuilder() = default;

void RatingsBuilder::next_source() { ++state_->source; }

void RatingsBuilder::add(std::span<const RatingBatch> batches) { state_->check_in(batches); }

Ratings RatingsBuilder::finish(Repeats repeats) && {
  const Communicator comm = state_->comm;
  state_->joined = {};
  state_->entries = {};
  state_->times = {};
  PerSide<Dictionary> ids;
  for (const Side side : both_sides) ids[side] = state_->ids[side].finish(side);
  malloc_trim(0);  // What parsing and numbering have freed would otherwise count towards the peak.

  state_->grid = state_->grid.joined(comm);
  PackingAssembler assembler(
      ids.users.own(), ids.users.own_counts(),
      repeats == Repeats::add_up ? std::vector<float>() : state_->values.levels(comm), state_->grid,
      {repeats}, state_->ids.users.shelf_starts());
  for (std::size_t shelf = 0; shelf < WaitingIds::shelf_count; ++shelf)
    state_->deliver(shelf, assembler, ids.users.rows());
  state_.reset();
  malloc_trim(0);
  return assembled(comm, std::move(ids), std::move(assembler).finish(), repeats);
}

}  // namespace rankfold
