#include "data/ratings_builder.hpp"

#include <malloc.h>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/id_table.hpp"
#include "kernels/sort.hpp"

namespace rankfold {
namespace {

/// The ids of one side until all are known and rows can be numbered. Each id waits at a rank that
/// its bucket picks, and goes by a ticket: its place there times the number of ranks, plus that
/// rank.
class WaitingIds {
 public:
  explicit WaitingIds(const Communicator& comm) : comm_(comm), ranks_(comm.size()) {}

  [[nodiscard]] int holder(RowNumber ticket) const { return static_cast<int>(ticket % ranks_); }

  /// The ticket of each of a bounded list of distinct ids. Collective.
  Buffer<RowNumber> check_in(const IdList& ids, std::span<const Count> counts) {
    const Router router(comm_, ids.size(), [&](std::size_t i) {
      return static_cast<int>(Count{bucket_of(ids[i])} * ranks_ / bucket_count);
    });
    const IdList arrived = router.send_ids(ids);
    const auto arrived_counts = router.send([&](std::size_t i) { return counts[i]; });
    return router.reply([&](std::size_t j) {
      const RowNumber place = table_.intern(arrived[j]);
      if (place == counts_.size()) counts_.push_back(0);
      counts_[place] += arrived_counts[j];
      return place * ranks_ + comm_.rank();
    });
  }

  /// Numbers the rows. Collective.
  Dictionary finish(Side side) {
    const IdList ids = std::exchange(table_, {}).take();
    if (comm_.max(Count{ids.size()}) * ranks_ >= no_row) {
      refuse("the input has too many {}; the limit is about 4 billion", name_of(side));
    }
    Buffer<std::uint64_t> order(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) order[i] = kernels::pack(bucket_of(ids[i]), i);
    kernels::sort(order);
    for (auto* begin = order.begin(); begin != order.end();) {
      auto* end = std::find_if(begin, order.end(), [&](std::uint64_t key) {
        return kernels::major_of(key) != kernels::major_of(*begin);
      });
      std::ranges::sort(std::exchange(begin, end), end, {},
                        [&](std::uint64_t key) { return ids[kernels::minor_of(key)]; });
    }

    const Count first = comm_.partition_of(ids.size()).range(comm_.rank()).begin;
    rows_.resize(ids.size());
    IdList sorted;
    std::vector<Count> counts(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const RowNumber place = kernels::minor_of(order[i]);
      rows_[place] = first + i;
      sorted.push_back(ids[place]);
      counts[i] = counts_[place];
    }
    counts_ = std::vector<Count>();
    return {comm_, sorted, counts};
  }

  /// After finish(), the row of a ticket that this rank holds.
  [[nodiscard]] RowNumber row_of(RowNumber ticket) const { return rows_[ticket / ranks_]; }

 private:
  Communicator comm_;
  RowNumber ranks_;
  IdTable table_;
  std::vector<Count> counts_;
  std::vector<RowNumber> rows_;
};

/// Ratings by ticket, at the rank where their user waits, until they can be given out in input
/// order.
class WaitingRatings {
 public:
  void add(std::span<const Entry> entries, Count order) {
    while (!entries.empty()) {
      if (free_.empty()) free_ = slabs_.emplace_back(slab_entries);
      const std::span<Entry> run = free_.first(std::min(free_.size(), entries.size()));
      std::copy_n(entries.begin(), run.size(), run.begin());
      runs_.push_back({{order, size_}, run});
      size_ += run.size();
      free_ = free_.subspan(run.size());
      entries = entries.subspan(run.size());
    }
  }

  [[nodiscard]] Count size() const { return size_; }

  void put_in_order() { std::ranges::sort(runs_, {}, &Run::order); }

  /// Replaces `entries` by the next `count` ratings.
  void take(Count count, std::vector<Entry>& entries) {
    entries.clear();
    while (entries.size() < count) {
      std::span<Entry>& run = runs_[next_run_].entries;
      const auto taken = run.first(std::min(run.size(), count - entries.size()));
      entries.insert(entries.end(), taken.begin(), taken.end());
      run = run.subspan(taken.size());
      if (run.empty()) ++next_run_;
    }
  }

 private:
  static constexpr std::size_t slab_entries = std::size_t{1} << 21U;

  struct Run {
    std::pair<Count, Count> order;  // The order given, and then that of arrival.
    std::span<Entry> entries;
  };

  std::vector<Buffer<Entry>> slabs_;
  std::span<Entry> free_;
  std::vector<Run> runs_;
  std::size_t next_run_ = 0;
  Count size_ = 0;
};

}  // namespace

struct RatingsBuilder::State {
  Communicator comm;
  PerSide<WaitingIds> ids{WaitingIds(comm), WaitingIds(comm)};
  WaitingRatings ratings;
  Count source = 0;

  /// Sends ticketed(i), for each i below `count`, to where its user waits. Collective.
  template <class Ticketed>
  void route(std::size_t count, Ticketed ticketed) {
    in_rounds(comm, count, round_length(comm), [&](Range chunk) {
      const auto entry = [&](std::size_t i) { return ticketed(chunk.begin + i); };
      const Router router(comm, chunk.size(),
                          [&](std::size_t i) { return ids.users.holder(entry(i).row); });
      const Buffer<Entry> arrived = router.send(entry);
      for (int rank = 0; rank < comm.size(); ++rank) {
        const Range from = router.arrivals().range(rank);
        ratings.add(std::span(arrived).subspan(from.begin, from.size()),
                    source * comm.size() + rank);
      }
    });
  }

  /// Sends the waiting ratings, under their row numbers, to the owners of their users. A user's
  /// ratings all come from one rank, so they stay in input order. Collective.
  void deliver(MatrixAssembler& assembler) {
    ratings.put_in_order();
    std::vector<Entry> entries;
    in_rounds(comm, ratings.size(), round_length(comm), [&](Range chunk) {
      ratings.take(chunk.size(), entries);
      const Router router(comm, entries.size(),
                          [&](std::size_t i) { return ids.items.holder(entries[i].column); });
      const auto asked = router.send([&](std::size_t i) { return entries[i].column; });
      const auto columns = router.reply([&](std::size_t j) { return ids.items.row_of(asked[j]); });
      for (std::size_t i = 0; i < entries.size(); ++i) {
        entries[i] = {ids.users.row_of(entries[i].row), columns[i], entries[i].value};
      }
      assembler.add(entries);
    });
  }
};

RatingsBuilder::RatingsBuilder(const Communicator& comm)
    : state_(std::make_unique<State>(State{comm})) {}

RatingsBuilder::~RatingsBuilder() = default;

void RatingsBuilder::next_source() { ++state_->source; }

void RatingsBuilder::add(const RatingBatch& batch) {
  std::vector<Count> user_counts(batch.ids.users.size());
  std::vector<Count> item_counts(batch.ids.items.size());
  for (const Entry& entry : batch.entries) {
    ++user_counts[entry.row];
    ++item_counts[entry.column];
  }
  const auto users = state_->ids.users.check_in(batch.ids.users, user_counts);
  const auto items = state_->ids.items.check_in(batch.ids.items, item_counts);
  state_->route(batch.entries.size(), [&](std::size_t i) {
    const Entry& entry = batch.entries[i];
    return Entry{users[entry.row], items[entry.column], entry.value};
  });
}

void RatingsBuilder::add(const Ratings& ratings) {
  const Communicator& comm = state_->comm;
  const bool has_matrix = comm.any(ratings.by_user.size() > 0);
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
  ticketed.in_rounds(comm, round_length(comm), [&](std::span<const Entry> entries) {
    state_->route(entries.size(), [&](std::size_t i) { return entries[i]; });
  });
  next_source();
}

Ratings RatingsBuilder::finish(Repeats repeats) && {
  const Communicator comm = state_->comm;
  Ratings result;
  for (const Side side : both_sides) result.ids[side] = state_->ids[side].finish(side);
  const Count lines = comm.sum(state_->ratings.size());
  malloc_trim(0);  // What parsing and numbering have freed would otherwise count towards the peak.

  MatrixAssembler assembler(comm, result.ids.users.rows(), result.ids.users.own_counts());
  state_->deliver(assembler);
  state_.reset();
  result.by_user = std::move(assembler).finish(repeats);
  result.by_user.values.compact(comm);
  result.summarise(comm);

  result.summary.repeats = lines - result.summary.ratings;
  result.summary.repeats_added = repeats == Repeats::add_up;
  if (result.summary.repeats > 0) {
    for (std::size_t i = 0; i < result.by_user.rows.size(); ++i) {
      result.ids.users.own_counts()[i] = result.by_user.positions(i).size();
    }
    std::ranges::copy(count_columns(comm, result.by_user, result.ids.items.rows()),
                      result.ids.items.own_counts().begin());
  }
  return result;
}

}  // namespace rankfold
