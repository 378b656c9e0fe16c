#pragma once

// A forked child has only the thread that forked, and would wait for ever for a lock that another
// thread held. These are the two kinds of lock that it does not wait for.

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <mutex>

namespace rankfold {

/// One mutex for each Tag in the whole process. A fork waits until it is free, so hold it briefly,
/// and meanwhile take no other lock and call no listener.
template <class Tag>
class ProcessLock {
 public:
  ProcessLock() {
    std::ignore = is_registered;
    mutex.lock();
  }
  ProcessLock(const ProcessLock&) = delete;
  ProcessLock& operator=(const ProcessLock&) = delete;
  ~ProcessLock() { release(); }

 private:
  static void release() { mutex.unlock(); }

  static inline std::mutex mutex;
  static inline const bool is_registered =
      pthread_atfork([] { mutex.lock(); }, release, release) == 0;
};

/// A mutex for long work that can be done again from its start. In a forked child it is free.
class WorkMutex {
 public:
  void lock() {
    const pid_t process = getpid();
    while (holder_.exchange(process) == process) holder_.wait(process);
  }

  void unlock() {
    holder_ = 0;
    holder_.notify_all();
  }

 private:
  std::atomic<pid_t> holder_ = 0;
};

}  // namespace rankfold
