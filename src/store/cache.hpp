#pragma once

// How a model decides what to keep between calls. Threads may share these on one rank. On several,
// a failure may leave some ranks with a thing and others without, so all ranks decide together.

#include <atomic>
#include <map>
#include <mutex>

#include "comm/communicator.hpp"
#include "core/attention.hpp"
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
    const Attention none(nullptr);  // A listener must not be heard under the lock.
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

/// All that a loaded model keeps in memory beyond a call, within one budget. What was used longest
/// ago makes room, and has to pay its rent again.
class Cache {
 public:
  struct Terms {
    Count budget;
    Count bytes;      ///< What the thing would take on this rank.
    Count cost = 1;   ///< Of doing without it this time,
    Count price = 0;  ///< and of making it, as for Rent.
  };

  /// The thing that is kept under `key`. If there is none, and it fits and now pays, that is what
  /// make() returns. Otherwise null. Collective, and `make` may be.
  template <class T, class Make>
  std::shared_ptr<const T> get(const Communicator& comm, const std::string& key, const Terms& terms,
                               Make make) {
    const std::shared_ptr<Entry> entry = use(key);
    if (!entry->making.is_done(comm)) {
      if (comm.any(terms.bytes > room(terms.budget)) ||
          !entry->rent.exceeds(comm, terms.cost, terms.price))
        return nullptr;
      entry->making.ensure(comm, [&] {
        make_room(*entry, terms);
        entry->thing = make();
      });
    }
    return std::static_pointer_cast<const T>(entry->thing);
  }

  /// Counts something that stays for good. Such things leave at least half of a budget to the rest.
  void pin(Count bytes) { pinned_ += bytes; }

 private:
  struct Entry {
    Rent rent;
    Once making;
    std::shared_ptr<const void> thing;
    Count bytes = 0;
    Count last_use = 0;
  };

  std::shared_ptr<Entry> use(const std::string& key);
  [[nodiscard]] Count room(Count budget) const;
  void make_room(Entry& newcomer, const Terms& terms);

  std::map<std::string, std::shared_ptr<Entry>> entries_;
  Count uses_ = 0;
  std::atomic<Count> pinned_ = 0;
};

}  // namespace rankfold
