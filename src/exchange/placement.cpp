#include "exchange/placement.hpp"

#include "comm/router.hpp"

namespace rankfold {
namespace {

/// Sends each rating to the rank that is to hold it.
class Dispatcher {
 public:
  Dispatcher(const Communicator& comm, Groups groups, const Partition& rows,
             const Partition& fixed_rows, Travellers& travellers)
      : comm_(comm),
        groups_(groups),
        rows_(rows),
        pooled_(groups.pooled(fixed_rows)),
        travellers_(travellers) {}

  using Arrival = std::function<void(std::span<const Entry>, std::span<const double> times)>;

  /// Calls `arrive` with those that come to this rank, as rows and columns of
  /// Placement::held(). With `only_travelling`, ratings that stay at home are left out. Collective.
  void run(const RatingView& ratings, bool only_travelling, bool with_times,
           const Arrival& arrive) {
    travellers_.rewind();
    std::vector<int> holders;
    in_rounds(comm_, ratings.matrix->size(), round_length(comm_), [&](Range chunk) {
      std::vector<Entry> entries = ratings.entries(chunk);
      const std::vector<double> times = ratings.times(with_times ? chunk : Range());
      if (only_travelling) {
        std::erase_if(entries,
                      [&](const Entry& entry) { return !travellers_.contains(entry.row); });
      }
      if (comm_.size() == 1 && travellers_.empty()) return arrive(entries, times);
      holders.resize(entries.size());
      for (std::size_t i = 0; i < entries.size(); ++i) holders[i] = address(entries[i]);
      const Router router(comm_, entries.size(), [&](std::size_t i) { return holders[i]; });
      const Buffer<Entry> arrived = router.send([&](std::size_t i) { return entries[i]; });
      arrive(arrived,
             with_times ? router.send([&](std::size_t i) { return times[i]; }) : Buffer<double>());
    });
  }

 private:
  /// Restates a rating as its holder numbers it, and returns that rank.
  int address(Entry& entry) {
    if (!travellers_.contains(entry.row)) {
      const int owner = rows_.owner(entry.row);
      entry.row -= rows_.range(owner).begin;
      return owner;
    }
    const int group = pooled_.owner(entry.column);
    const Strand& strand = travellers_.next_strand(entry.row, group);
    const int holder = groups_.rank_at(group, strand.lane);
    entry.row = narrow<RowNumber>(rows_.range(holder).size() + strand.segment);
    entry.column -= pooled_.range(group).begin;
    return holder;
  }

  const Communicator& comm_;
  Groups groups_;
  const Partition& rows_;
  Partition pooled_;
  Travellers& travellers_;
};

}  // namespace

Placement::Placement(const Communicator& comm, const ExchangePlan& chosen,
                     const RatingView& ratings, const Partition& rows, const Partition& fixed_rows,
                     std::vector<Count> own_counts)
    : plan(chosen),
      groups{plan.group_size, comm.size() / plan.group_size},
      own(rows.range(comm.rank())),
      counts(std::move(own_counts)) {
  RANKFOLD_ASSERT(counts.size() == own.size() && (groups.count == 1) == (plan.batch_ratings == 0));
  if (plan.is_plain() && !ratings.is_transposed) {
    borrowed_ = ratings;
    return;
  }
  place(comm, ratings, rows, fixed_rows);
  if (groups.count > 1)
    batches = plan_batches(comm, matrix_, own.size(), fixed_rows, plan.batch_ratings);
}

void Placement::place(const Communicator& comm, const RatingView& ratings, const Partition& rows,
                      const Partition& fixed_rows) {
  Travellers travellers(comm, groups, ratings, rows, counts, plan.longest_at_home);
  Dispatcher dispatcher(comm, groups, rows, fixed_rows, travellers);

  std::vector<Count> sizes = counts;
  sizes.resize(own.size() + travellers.segments_in(groups.lane_of(comm.rank())));
  if (!travellers.empty()) {
    dispatcher.run(ratings, true, false, [&](std::span<const Entry> entries, auto /*times*/) {
      for (const Entry& entry : entries) ++sizes[entry.row];
    });
    travellers.agree_on_routes(comm);
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (!travellers.contains(own.begin + i)) continue;
    sizes[i] = 0;
    const auto its_own = travellers.strands_of(own.begin + i);
    travelling.push_back({i, {strands.size(), strands.size() + its_own.size()}});
    strands.insert(strands.end(), its_own.begin(), its_own.end());
  }

  const bool with_times = comm.any(!ratings.matrix->times.empty());
  MatrixAssembler assembler({0, sizes.size()}, sizes, ratings.matrix->values.levels, with_times);
  sizes = std::vector<Count>();
  dispatcher.run(ratings, false, with_times,
                 [&](auto entries, auto times) { assembler.place(entries, times); });
  matrix_ = std::move(assembler).finish(Repeats::keep);
}

}  // namespace rankfold
