#pragma once

// How a model decides what to keep between calls. Threads may share these on one rank. On several,
// a failure may leave some ranks with a thing and others without, so all ranks decide together.

#include <atomic>
#include <mutex>

#include "comm/communicator.hpp"
#include "core/process_lock.hpp"

namespace rankfold {

/// Work that is done when it is first needed.
class Once {
 public:
  /// Collective.
  [[nodiscard]] bool is_done(const Communicator& comm) const { return !comm.any(!is_done_); }

  /// Collective, and `work` may be.
  template <class Work>
  void ensure(const Communicator& comm, Work work) {
    if (is_done(comm)) return;
    const std::scoped_lock lock(mutex_);
    if (is_done(comm)) return;
    is_done_ = false;
    work();
    is_done_ = true;
  }

 private:
  std::atomic<bool> is_done_ = false;
  WorkMutex mutex_;
};

/// Something is read piece by piece until that has cost as much as reading it whole. One small
/// question is then cheap, and many cost at most about twice the least that they could.
class Rent {
 public:
  /// Adds this rank's `cost`, and says whether the total is past `price`. Collective.
  bool exceeds(const Communicator& comm, Count cost, Count price) {
    return comm.any((paid_ += comm.sum(cost)) > price);
  }

 private:
  std::atomic<Count> paid_ = 0;
};

}  // namespace rankfold
