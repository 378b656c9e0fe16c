#pragma once

#include "comm/shared_memory.hpp"
#include "data/factors.hpp"

namespace rankfold {

/// Runs of consecutive ranks, which pool their rows of the fixed factor. A lane leads through one
/// rank of every group, and the ranks of a group divide the lanes evenly. With six lanes:
///
///     lane        0   1   2   3   4   5
///     group 0   [rank 0 ][rank 1][rank 2]
///     group 1   [  rank 3   ][  rank 4  ]
class Groups {
 public:
  /// Both cut up the ranks, and each group is made of whole `nodes`, whose ranks share one pool.
  Groups(Partition groups, Partition nodes);

  [[nodiscard]] int count() const { return groups_.ranks(); }
  [[nodiscard]] int lanes() const { return lanes_; }
  [[nodiscard]] int group_of(int rank) const { return groups_.owner(rank); }
  [[nodiscard]] Range ranks_in(int group) const { return groups_.range(group); }
  [[nodiscard]] const Partition& nodes() const { return nodes_; }

  [[nodiscard]] int rank_at(int group, int lane) const;
  [[nodiscard]] Range lanes_of(int rank) const;

  /// The rows that each group owns, given those that each rank does.
  [[nodiscard]] Partition pooled(const Partition& rows) const;

 private:
  Partition groups_;
  Partition nodes_;
  int lanes_ = 1;
};

/// Memory for the fixed rows of a group, which is kept from one half-sweep to the next.
class Pool {
 public:
  /// The rows of `factors` that this rank's group owns, until the next call. Each reaches each node
  /// of the group once. Collective.
  const FactorTable& fill(const Communicator& comm, const Groups& groups, const Factors& factors);

 private:
  void make_room(const Communicator& comm, Range node, RowShape shape, Count rows);

  std::unique_ptr<SharedMemory> shared_;  ///< Null where a rank has the pool to itself.
  FactorTable table_;
};

}  // namespace rankfold
