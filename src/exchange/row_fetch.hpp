#pragma once

#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "data/factors.hpp"

namespace rankfold {

/// Factor rows under way.
class RowTransfer : public Transfer {
 public:
  using Transfer::Transfer;

  void send_rows(int rank, const FactorTable& from, Range rows);
  void receive_rows(int rank, FactorTable& to, Range rows);
};

/// Copies some rows of `from` to `to`, from its row `at` on, on all threads.
void copy_rows(const FactorTable& from, Range rows, FactorTable& to, Count at);

/// Which rows every rank wants from this one. It serves any factor over the same rows, any number
/// of times.
struct FetchPlan {
  /// This rank wants `rows`, which are distinct and ascending. If the last is no_row, its place is
  /// left for the caller to fill. Collective.
  FetchPlan(const Communicator& comm, const Partition& partition, std::span<const RowNumber> rows);

  Count size;        ///< Of `rows`.
  Partition owners;  ///< Which of them come from which rank.
  Partition askers;  ///< Which of `asked` go to which rank.
  Buffer<RowNumber> asked;
};

/// Brings chosen rows of a factor from their owners while this rank does other work.
///
/// However many rows the others ask for, the owner packs only about `capacity` at a time.
class RowFetch {
 public:
  RowFetch(const Communicator& comm, const Factors& source, std::size_t capacity);

  /// Starts to fill `out`. The plan must live until wait() returns. Collective.
  void start(const FetchPlan& plan, FactorTable& out);

  /// Moves data along without blocking. Only the main thread may call it.
  void progress();

  /// Completes the fetch. Collective.
  void wait();

 private:
  void pack(Range asked, FactorTable& out, Count at) const;
  void send_next_wave();

  Communicator comm_;
  const Factors& source_;
  std::size_t capacity_;
  const FetchPlan* plan_ = nullptr;
  int askers_served_ = 0;  ///< Counted from this rank on.
  FactorTable packed_;
  RowTransfer sends_{comm_};
  RowTransfer receives_{comm_};
};

/// The same in one step. Collective.
FactorTable fetch_rows(const Communicator& comm, const Factors& source,
                       std::span<const RowNumber> rows);

/// Sets row i of `target` to row numbers[i] of `source`, unless that is no_row. Collective.
void copy_matching_rows(const Communicator& comm, const Factors& source,
                        std::span<const RowNumber> numbers, Factors& target);

}  // namespace rankfold
