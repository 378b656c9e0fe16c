#include "exchange/placement.hpp"

#include <absl/container/flat_hash_map.h>

#include <atomic>

#include "comm/router.hpp"
#include "data/matrix_assembler.hpp"
#include "data/packing/packing_assembler.hpp"

namespace rankfold {
namespace {

/// Sends each rating to the rank that is to hold it. Only its owner knows the lane of a row, so
/// where rows travel in lanes, ratings go by way of the owners.
class Dispatcher {
 public:
  Dispatcher(const Communicator& comm, const Placement& placement, const Partition& rows,
             const Partition& fixed_rows)
      : comm_(comm),
        placement_(placement),
        rows_(rows),
        fixed_rows_(fixed_rows),
        pooled_(groups_.pooled(fixed_rows)),
        places_(routes_.travelling.empty() ? 0 : placement.own.size(), no_row) {
    for (const RowNumber row : routes_.shared_rows) shared_.emplace(row, shared_.size());
    for (std::size_t i = 0; i < routes_.travelling.size(); ++i)
      places_[routes_.travelling[i].local] = i;
    for (int rank = 0; rank < comm.size(); ++rank) {
      segment_zero_.push_back(rows.range(rank).size() + shared_.size() -
                              routes_.numbers_at(groups_, rank).begin);
    }
  }

  using Arrival = std::function<void(std::span<const Entry>, std::span<const double> times)>;

  /// Calls `arrive` with those that come to this rank, as rows and columns of Placement::held().
  /// Collective.
  void run(const RatingView& ratings, bool with_times, const Arrival& arrive) const {
    run(ratings, with_times, arrive, [&](Entry& entry) { return address(entry).rank; });
  }

  /// Adds the size of each segment to `sizes`, which has one for each row of Placement::held().
  /// Returns this rank's segments as Routes::follow_strands() takes them. Collective.
  std::vector<Routes::Segment> measure(const RatingView& ratings, std::span<Count> sizes) const {
    // The column, which is of no use here, names the row if its owner needs to hear of the segment.
    const auto address_if_travelling = [&](Entry& entry) {
      const RowNumber row = entry.row;
      const Address to = address(entry);
      if (to.way == Way::home) entry.row = no_row;
      entry.column = to.way == Way::lane_in_strands ? row : no_row;
      return to.way == Way::home ? comm_.rank() : to.rank;
    };
    const Count first = placement_.own.size();
    std::vector<RowNumber> rows = routes_.shared_rows;
    rows.resize(sizes.size() - first, no_row);
    PerThread<std::vector<Count>> of_shared_rows(shared_.size());  // All threads meet these often.
    const auto count = [&](std::span<const Entry> entries, std::span<const double> /*times*/) {
      parallel_chunks(entries.size(), 4096, [&](Range chunk, int thread) {
        for (const Entry& entry : entries.subspan(chunk.begin, chunk.size())) {
          if (entry.row == no_row) continue;
          if (entry.row - first < shared_.size()) {
            ++of_shared_rows[thread][entry.row - first];
          } else if (std::atomic_ref(sizes[entry.row])++ == 0) {
            rows[entry.row - first] = entry.column;
          }
        }
      });
    };
    run(ratings, false, count, address_if_travelling);
    for (int thread = 0; thread < thread_count(); ++thread) {
      for (Count i = 0; i < shared_.size(); ++i) sizes[first + i] += of_shared_rows[thread][i];
    }
    std::vector<Routes::Segment> segments;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i] != no_row && sizes[first + i] > 0)
        segments.push_back({rows[i], narrow<RowNumber>(sizes[first + i]), comm_.rank()});
    }
    return segments;
  }

 private:
  enum class Way : std::uint8_t { home, lane, lane_in_strands, all_ranks };
  struct Address {
    int rank;
    Way way;
  };

  template <class Holder>
  void run(const RatingView& ratings, bool with_times, const Arrival& arrive, Holder holder) const {
    in_rounds(comm_, ratings.matrix->size(), bulk_length(comm_), [&](Range chunk) {
      Buffer<Entry> read = ratings.entries(chunk);
      const Buffer<double> read_times = ratings.times(with_times ? chunk : Range());
      std::span<Entry> entries = read;
      std::span<const double> times = read_times;
      if (comm_.size() == 1 && routes_.travelling.empty()) return arrive(entries, times);

      Buffer<Entry> moved;
      Buffer<double> moved_times;
      const auto move_to = [&](auto rank_of) {
        const auto ranks =
            listed(entries.size(), [&](std::size_t i) { return rank_of(entries[i]); });
        if (comm_.size() == 1) return;
        const Router router(comm_, ranks.size(), [&](std::size_t i) { return ranks[i]; });
        entries = moved = router.send([&](std::size_t i) { return entries[i]; });
        if (with_times)
          times = moved_times =
              router.send([&](std::size_t i) { return times.empty() ? NAN : times[i]; });
      };
      if (ratings.is_transposed && routes_.lanes.total() > 0) {
        move_to([&](const Entry& entry) {
          return shared_.contains(entry.row) ? comm_.rank() : rows_.owner(entry.row);
        });
      }
      move_to(holder);
      arrive(entries, times);
    });
  }

  /// Restates a rating as its holder numbers it.
  Address address(Entry& entry) const {
    if (const auto found = shared_.empty() ? shared_.end() : shared_.find(entry.row);
        found != shared_.end()) {
      const int holder = fixed_rows_.owner(entry.column);
      entry.row = narrow<RowNumber>(rows_.range(holder).size() + found->second);
      entry.column -= pooled_.range(groups_.group_of(holder)).begin;
      return {holder, Way::all_ranks};
    }
    const int owner = rows_.owner(entry.row);
    entry.row -= rows_.range(owner).begin;
    if (owner != comm_.rank() || places_.empty() || places_[entry.row] == no_row)
      return {owner, Way::home};
    const TravellingRow& row = routes_.travelling[places_[entry.row]];
    const int group = pooled_.owner(entry.column);
    const int holder = groups_.rank_at(group, row.lane);
    entry.row = narrow<RowNumber>(segment_zero_[holder] + row.number);
    entry.column -= pooled_.range(group).begin;
    return {holder, row.strands.size() > 1 ? Way::lane_in_strands : Way::lane};
  }

  const Communicator& comm_;
  const Placement& placement_;
  const Groups& groups_ = placement_.plan.groups;
  const Routes& routes_ = placement_.routes;
  const Partition& rows_;
  const Partition& fixed_rows_;
  Partition pooled_;
  absl::flat_hash_map<RowNumber, RowNumber> shared_;  ///< The numbers of Routes::shared_rows.
  std::vector<RowNumber> places_;                     ///< Of own rows in Routes::travelling.
  /// For each rank, what turns the number of a row in its lanes into a row that it holds.
  std::vector<Count> segment_zero_;
};

}  // namespace

Placement::Placement(const Communicator& comm, ExchangePlan chosen, const RatingView& ratings,
                     const Partition& rows, const Partition& fixed_rows,
                     std::vector<Count> own_counts)
    : plan(std::move(chosen)),
      own(rows.range(comm.rank())),
      counts(std::move(own_counts)),
      routes(comm, plan, own, counts),
      in_lanes_(routes.numbers_at(plan.groups, comm.rank())) {
  RANKFOLD_ASSERT(counts.size() == own.size() &&
                  (plan.groups.count() == 1) == (plan.batch_ratings == 0));
  if (plan.is_plain() && !ratings.is_transposed) {
    borrowed_ = ratings;
  } else {
    place(comm, ratings, rows, fixed_rows);
  }
  if (plan.travelling_rows == 0 && held().left_out == nullptr) counts = std::vector<Count>();
  if (plan.groups.count() > 1)
    batches = plan_batches(comm, matrix_, own.size(), fixed_rows, plan.batch_ratings);
}

void Placement::release() {
  if (borrowed_) return;
  matrix_.columns = {};
  matrix_.values = {};
  matrix_.times = {};
  batches = std::vector<Batch>();
}

void Placement::place(const Communicator& comm, const RatingView& ratings, const Partition& rows,
                      const Partition& fixed_rows) {
  const Dispatcher dispatcher(comm, *this, rows, fixed_rows);
  std::vector<Count> sizes = counts;
  sizes.resize(own.size() + routes.shared_rows.size() + in_lanes_.size());
  for (const TravellingRow& row : routes.travelling) sizes[row.local] = 0;
  if (plan.travelling_rows > 0) {
    const auto owner = [&](const Routes::Segment& segment) { return rows.owner(segment.row); };
    routes.follow_strands(tell_owners(comm, dispatcher.measure(ratings, sizes), owner), own);
  }

  const TimeGrid grid = ratings.time_grid().joined(comm);
  PackingAssembler assembler({0, sizes.size()}, sizes, ratings.matrix->values.levels, grid,
                             {Repeats::keep});
  sizes = std::vector<Count>();
  dispatcher.run(ratings, static_cast<bool>(grid),
                 [&](auto entries, auto times) { assembler.place(entries, times); });
  matrix_ = std::move(assembler).finish();
}

}  // namespace rankfold
