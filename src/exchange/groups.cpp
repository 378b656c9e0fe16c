#include "exchange/groups.hpp"

#include "core/error.hpp"
#include "core/units.hpp"
#include "exchange/row_fetch.hpp"

namespace rankfold {
namespace {

/// The one of `ranks` that takes thing `index`, when they divide `count` things evenly.
int taker_of(Count index, Count count, Range ranks) {
  return static_cast<int>(ranks.begin + index * ranks.size() / count);
}

/// The things that one of them takes.
Range taken_by(int rank, Count count, Range ranks) {
  const Count place = rank - ranks.begin;
  return {divide_up(place * count, ranks.size()), divide_up((place + 1) * count, ranks.size())};
}

Range rows_of(Range ranks, const Partition& rows) {
  return {rows.range(narrow<int>(ranks.begin)).begin, rows.range(narrow<int>(ranks.end - 1)).end};
}

}  // namespace

Groups::Groups(Partition groups, Partition nodes)
    : groups_(std::move(groups)), nodes_(std::move(nodes)) {
  Count largest = 0;
  for (int group = 0; group < count(); ++group) largest = std::max(largest, ranks_in(group).size());
  // Where groups differ, no rank has more than a sixteenth too many lanes.
  lanes_ = narrow<int>(largest * count() == groups_.total() ? largest : 16 * largest);
}

int Groups::rank_at(int group, int lane) const { return taker_of(lane, lanes_, ranks_in(group)); }

Range Groups::lanes_of(int rank) const { return taken_by(rank, lanes_, ranks_in(group_of(rank))); }

Partition Groups::pooled(const Partition& rows) const {
  std::vector<Count> bounds{0};
  for (int group = 0; group < count(); ++group)
    bounds.push_back(rows_of(ranks_in(group), rows).end);
  return Partition(std::move(bounds));
}

void Pool::make_room(const Communicator& comm, Range node, RowShape shape, Count rows) {
  if (node.size() == 1) {
    if (shared_) *this = {};
    return table_.reshape(shape, rows);
  }
  const Count bytes = rows * shape.bytes();
  if (shared_ && shared_->ranks() == node && shared_->size() >= bytes) {
    shared_->meet();  // Another rank may still be reading the last rows.
  } else {
    *this = {};
    shared_ = std::make_unique<SharedMemory>(comm, node, bytes);
    if (shared_->data() == nullptr) {
      throw std::runtime_error(
          fmt::format("cannot share {} of memory on its node; use a smaller memory budget",
                      format_size(static_cast<double>(bytes))));
    }
  }
  table_ = FactorTable(shape, rows, reinterpret_cast<float*>(shared_->data()));
}

const FactorTable& Pool::fill(const Communicator& comm, const Groups& groups,
                              const Factors& factors) {
  const Range group = groups.ranks_in(groups.group_of(comm.rank()));
  if (group.size() == 1) return factors;
  const Partition& nodes = groups.nodes();
  const int own_node = nodes.owner(comm.rank());
  const Range node = nodes.range(own_node);
  const Range pooled = rows_of(group, factors.partition());
  make_room(comm, node, factors.shape(), pooled.size());

  // A rank sends its rows to one rank of each other node, which receives them into its pool.
  const int first = nodes.owner(group.begin);
  const int count = nodes.owner(group.end - 1) + 1 - first;
  const auto node_ahead = [&](int step) {
    return nodes.range(first + (own_node - first + step) % count);
  };
  RowTransfer transfer(comm);
  for (int step = 1; step < count; ++step) {
    const Range behind = node_ahead(count - step);
    const Range senders = taken_by(comm.rank(), behind.size(), node);
    for (Count place = senders.begin; place < senders.end; ++place) {
      const int sender = narrow<int>(behind.begin + place);
      const Range rows = factors.partition().range(sender);
      transfer.receive_rows(sender, table_, {rows.begin - pooled.begin, rows.end - pooled.begin});
    }
    transfer.send_rows(taker_of(comm.rank() - node.begin, node.size(), node_ahead(step)), factors,
                       {0, factors.size()});
  }
  copy_rows(factors, {0, factors.size()}, table_, factors.own().begin - pooled.begin);
  transfer.wait();
  if (shared_) {
    comm.count_as_received(factors.size() * factors.shape().bytes());
    shared_->meet();
  }
  return table_;
}

}  // namespace rankfold
