#include "exchange/groups.hpp"

#include "exchange/row_fetch.hpp"

namespace rankfold {

Partition Groups::pooled(const Partition& rows) const {
  std::vector<Count> bounds{0};
  for (int group = 0; group < count; ++group)
    bounds.push_back(rows.range(rank_at(group, size - 1)).end);
  return Partition(std::move(bounds));
}

const FactorTable& pool_rows(const Communicator& comm, Groups groups, const Factors& factors,
                             FactorTable& space) {
  if (groups.size == 1) return factors;
  const Partition& rows = factors.partition();
  const int group = groups.group_of(comm.rank());
  const Range pooled = groups.pooled(rows).range(group);
  space.reshape(factors.shape(), pooled.size());
  RowTransfer transfer(comm);
  for (int step = 1; step < groups.size; ++step) {
    const int source = groups.rank_at(group, groups.lane_of(comm.rank() + groups.size - step));
    const Range theirs = rows.range(source);
    transfer.receive_rows(source, space, {theirs.begin - pooled.begin, theirs.end - pooled.begin});
    transfer.send_rows(groups.rank_at(group, groups.lane_of(comm.rank() + step)), factors,
                       {0, factors.size()});
  }
  copy_rows(factors, {0, factors.size()}, space, factors.own().begin - pooled.begin);
  transfer.wait();
  return space;
}

}  // namespace rankfold
