#pragma once

#include "comm/communicator.hpp"
#include "data/factors.hpp"

namespace rankfold {

/// The ranks as a grid. Each group is a run of consecutive ranks, and a lane has one rank of every
/// group. With six ranks in groups of two:
///
///                lane 0   lane 1
///     group 0       0        1
///     group 1       2        3
///     group 2       4        5
struct Groups {
  int size = 1;
  int count = 1;

  [[nodiscard]] int group_of(int rank) const { return rank / size; }
  [[nodiscard]] int lane_of(int rank) const { return rank % size; }
  [[nodiscard]] int rank_at(int group, int lane) const { return group * size + lane; }

  /// The rows that each group owns, given those that each rank does.
  [[nodiscard]] Partition pooled(const Partition& rows) const;
};

/// The rows of `factors` that this rank's group owns. They are put into `space`, unless the group
/// is this rank alone. Collective.
const FactorTable& pool_rows(const Communicator& comm, Groups groups, const Factors& factors,
                             FactorTable& space);

}  // namespace rankfold
