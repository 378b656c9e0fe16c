#pragma once

#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "data/factors.hpp"

namespace rankfold {

/// Puts every rank's rows into `all`. Collective.
void gather_rows(const Communicator& comm, const Factors& factors, FactorTable& all);

/// Brings chosen rows of a factor from their owners while this rank does other work.
///
/// However many rows the others ask for, the owner packs only about `capacity` at a time.
class RowFetch {
 public:
  RowFetch(const Communicator& comm, const Factors& source, std::size_t capacity);

  /// Starts to fill `out` with `rows`, which are distinct and ascending. If the last is no_row, its
  /// place is left for the caller to fill. Collective.
  void start(std::span<const RowNumber> rows, FactorTable& out);

  /// Moves data along without blocking. Only the main thread may call it.
  void progress();

  /// Completes the fetch. Collective.
  void wait();

 private:
  void send_next_wave();

  Communicator comm_;
  const Factors& source_;
  std::size_t capacity_;
  Partition askers_;
  Buffer<RowNumber> asked_;
  int next_asker_ = 0;
  FactorTable packed_;
  std::vector<Transfer> sends_;
  std::vector<Transfer> receives_;
};

/// The same in one step. Collective.
FactorTable fetch_rows(const Communicator& comm, const Factors& source,
                       std::span<const RowNumber> rows);

/// Sets row i of `target` to row numbers[i] of `source`, unless that is no_row. Collective.
void copy_matching_rows(const Communicator& comm, const Factors& source,
                        std::span<const RowNumber> numbers, Factors& target);

}  // namespace rankfold
