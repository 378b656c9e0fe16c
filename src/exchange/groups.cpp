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
  space.reshape(factors.shape(), groups.pooled(rows).range(group).size());
  if (groups.count == 1) {
    comm.all_gather(factors.vector(0), space.vector(0), rows, space.stride() * sizeof(float));
    comm.all_gather(factors.extras(0), space.extras(0), rows, space.shape().extras * sizeof(float));
    return space;
  }

  // The transfer to this rank itself also receives from all the others.
  std::vector<Count> arriving(comm.size());
  for (int lane = 0; lane < groups.size; ++lane) {
    const int member = groups.rank_at(group, lane);
    arriving[member] = rows.range(member).size();
  }
  std::vector<RowTransfer> transfers;
  for (int step = 0; step < groups.size; ++step) {
    std::vector<Count> leaving(comm.size());
    leaving[groups.rank_at(group, groups.lane_of(comm.rank() + step))] = factors.size();
    transfers.emplace_back(comm, factors, Partition::of_sizes(leaving), space,
                           Partition::of_sizes(arriving));
    std::ranges::fill(arriving, 0);
  }
  for (RowTransfer& transfer : transfers) transfer.wait();
  return space;
}

}  // namespace rankfold
