#include "data/ratings_builder.hpp"

#include <malloc.h>

#include <cmath>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "data/rating_view.hpp"
#include "data/waiting_ids.hpp"
#include "data/waiting_ratings.hpp"

namespace rankfold {

struct RatingsBuilder::State {
  Communicator comm;
  bool keeps_times;
  bool has_begun = false;
  PerSide<WaitingIds> ids{WaitingIds(comm), WaitingIds(comm)};
  std::array<WaitingRatings, WaitingIds::shelf_count> shelves{};
  LevelFinder values{};
  Count lines = 0;
  std::uint32_t source = 0;

  /// Sends ticketed(i), for each i below `count`, to where its user waits. Collective.
  template <class Ticketed>
  void route(std::size_t count, std::span<const double> times, Ticketed ticketed) {
    has_begun = true;
    if (comm.size() == 1 && !keeps_times) {
      for (WaitingRatings& shelf : shelves) shelf.begin_run(source);
      for (std::size_t i = 0; i < count; ++i) {
        const Entry entry = ticketed(i);
        shelves[WaitingIds::shelf_of(entry.row)].add(entry);
      }
      lines += count;
      return;
    }
    in_rounds(comm, count, round_length(comm), [&](Range chunk) {
      const auto entry = [&](std::size_t i) { return ticketed(chunk.begin + i); };
      const Router router(comm, chunk.size(),
                          [&](std::size_t i) { return ids.users.holder(entry(i).row); });
      const Buffer<Entry> arrived = router.send(entry);
      const auto time = [&](std::size_t i) { return times.empty() ? NAN : times[chunk.begin + i]; };
      const Buffer<double> arrived_times = keeps_times ? router.send(time) : Buffer<double>();
      for (int rank = 0; rank < comm.size(); ++rank) {
        const Range from = router.arrivals().range(rank);
        if (from.empty()) continue;
        for (WaitingRatings& shelf : shelves) shelf.begin_run(source * comm.size() + rank);
        for (Count j = from.begin; j < from.end; ++j) {
          WaitingRatings& shelf = shelves[WaitingIds::shelf_of(arrived[j].row)];
          keeps_times ? shelf.add(arrived[j], arrived_times[j]) : shelf.add(arrived[j]);
        }
        lines += from.size();
      }
    });
  }

  /// Sends the waiting ratings, under their row numbers, to the owners of their users. A user's
  /// ratings all come from one shelf, so they stay in input order. A shelf's users are consecutive
  /// rows, so the matrix takes up memory no faster than the shelves give it back. Collective.
  void deliver(MatrixAssembler& assembler, const Partition& users) {
    for (WaitingRatings& shelf : shelves) deliver(std::exchange(shelf, {}), assembler, users);
  }

  /// Replaces the items' tickets by their rows. Collective.
  void number_items(std::span<Entry> entries) const {
    if (comm.size() == 1) {
      for (Entry& entry : entries) entry.column = ids.items.row_of(entry.column);
      return;
    }
    const Router router(comm, entries.size(),
                        [&](std::size_t i) { return ids.items.holder(entries[i].column); });
    const auto asked = router.send([&](std::size_t i) { return entries[i].column; });
    const auto columns = router.reply([&](std::size_t j) { return ids.items.row_of(asked[j]); });
    for (std::size_t i = 0; i < entries.size(); ++i) entries[i].column = columns[i];
  }

  void deliver(WaitingRatings ratings, MatrixAssembler& assembler, const Partition& users) const {
    ratings.put_in_order();
    std::vector<Entry> entries;
    std::vector<double> times;
    in_rounds(comm, ratings.size(), round_length(comm), [&](Range chunk) {
      ratings.take(chunk.size(), entries, times);
      number_items(entries);
      for (Entry& entry : entries) entry.row = ids.users.row_of(entry.row);
      assembler.deliver(comm, users, entries, times);
    });
  }
};

RatingsBuilder::RatingsBuilder(const Communicator& comm, bool keeps_times)
    : state_(std::make_unique<State>(State{comm, keeps_times})) {}

RatingsBuilder::~RatingsBuilder() = default;

void RatingsBuilder::next_source() { ++state_->source; }

void RatingsBuilder::add(const RatingBatch& batch) {
  std::vector<Count> user_counts(batch.ids.users.size());
  std::vector<Count> item_counts(batch.ids.items.size());
  for (const Entry& entry : batch.entries) {
    ++user_counts[entry.row];
    ++item_counts[entry.column];
    state_->values.add(entry.value);
  }
  const auto users = state_->ids.users.check_in(batch.ids.users, user_counts);
  const auto items = state_->ids.items.check_in(batch.ids.items, item_counts);
  state_->route(batch.entries.size(), batch.times, [&](std::size_t i) {
    const Entry& entry = batch.entries[i];
    return Entry{users[entry.row], items[entry.column], entry.value};
  });
}

void RatingsBuilder::add(const Ratings& ratings) {
  const Communicator& comm = state_->comm;
  const bool has_matrix = comm.any(ratings.by_user.size() > 0);
  if (!state_->has_begun && has_matrix && ratings.summary.has_times()) state_->keeps_times = true;
  for (const float level : ratings.by_user.values.levels) state_->values.add(level);
  for (const float value : ratings.by_user.values.floats) state_->values.add(value);
  RenumberedRatings ticketed{ratings, {}};
  for (const Side side : both_sides) {
    const Dictionary& ids = ratings.ids[side];
    ticketed.numbers[side] = Buffer<RowNumber>(ids.own().size());
    in_rounds(comm, ids.own().size(), round_length(comm), [&](Range chunk) {
      std::vector<Count> counts(chunk.size());
      if (has_matrix)
        std::copy_n(ids.own_counts().data() + chunk.begin, chunk.size(), counts.begin());
      std::ranges::copy(state_->ids[side].check_in(slice(ids.own_ids(), chunk), counts),
                        ticketed.numbers[side].data() + chunk.begin);
    });
  }
  next_source();
  ticketed.in_timed_rounds(comm, round_length(comm), [&](auto entries, auto times) {
    state_->route(entries.size(), times, [&](std::size_t i) { return entries[i]; });
  });
  next_source();
}

Ratings RatingsBuilder::finish(Repeats repeats, std::vector<std::uint64_t>* contested) && {
  const Communicator comm = state_->comm;
  Ratings result;
  for (const Side side : both_sides) result.ids[side] = state_->ids[side].finish(side);
  const Count lines = comm.sum(state_->lines);
  malloc_trim(0);  // What parsing and numbering have freed would otherwise count towards the peak.

  const std::vector<float> levels =
      repeats == Repeats::add_up ? std::vector<float>() : state_->values.levels(comm);
  MatrixAssembler assembler(result.ids.users.own(), result.ids.users.own_counts(), levels,
                            state_->keeps_times);
  state_->deliver(assembler, result.ids.users.rows());
  state_.reset();
  result.by_user = std::move(assembler).finish(repeats, contested);
  if (levels.empty()) result.by_user.values.compact(comm);
  result.summarise(comm);
  if (std::ranges::count(result.summary.level_counts, 0) > 0) {
    // Later ratings have replaced all of a level.
    result.by_user.values.expand();
    result.by_user.values.compact(comm);
    result.summarise(comm);
  }

  result.summary.repeats = lines - result.summary.ratings;
  result.summary.repeats_added = repeats == Repeats::add_up;
  if (result.summary.repeats > 0) {
    for (std::size_t i = 0; i < result.by_user.rows.size(); ++i) {
      result.ids.users.own_counts()[i] = result.by_user.positions(i).size();
    }
    std::ranges::copy(
        RatingView{&result.by_user}.transposed().own_counts(comm, result.ids.items.rows()),
        result.ids.items.own_counts().begin());
  }
  return result;
}

}  // namespace rankfold
