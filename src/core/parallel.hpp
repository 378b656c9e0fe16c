#pragma once

#include <sched.h>

#include <cstddef>
#include <functional>
#include <vector>

#include "core/assert.hpp"
#include "core/types.hpp"

namespace rankfold {

/// The cores that this process's threads may run on.
cpu_set_t usable_cores();

/// Undoes OpenMP's binding, if there is one: from now on each thread may run on all usable_cores().
void unbind_threads();

/// The number of threads that the current call computes with. Each thread that calls the library
/// has its own, which starts at 1, and OpenMP's settings stay as the host left them.
int thread_count();

/// Holds until the enclosing ThreadCountScope ends.
void set_thread_count(int threads);

/// Sets the thread count for as long as it lives.
class ThreadCountScope {
 public:
  explicit ThreadCountScope(int threads) : previous_(thread_count()) { set_thread_count(threads); }
  ThreadCountScope(const ThreadCountScope&) = delete;
  ThreadCountScope& operator=(const ThreadCountScope&) = delete;
  ~ThreadCountScope() { set_thread_count(previous_); }

 private:
  int previous_;
};

/// Calls task(index, thread) for each index below `count`, handing indices to threads as they come
/// free. Thread 0 is the caller. If tasks throw, the exception of the lowest index is rethrown.
void parallel_for(std::size_t count, const std::function<void(std::size_t, int)>& task);

/// One T for each thread, on cache lines of its own.
template <class T>
class PerThread {
 public:
  template <class... Args>
  explicit PerThread(const Args&... args) {
    slots_.reserve(thread_count());
    for (int thread = 0; thread < thread_count(); ++thread) slots_.push_back({T(args...)});
  }

  T& operator[](int thread) {
    RANKFOLD_ASSERT(std::cmp_less(thread, slots_.size()));
    return slots_[thread].value;
  }

 private:
  struct alignas(128) Slot {
    T value;
  };
  std::vector<Slot> slots_;
};

/// Calls task(chunk, thread) for each chunk of `length` numbers in [0, count).
template <class Task>
void parallel_chunks(Count count, Count length, const Task& task) {
  const auto one = [&](std::size_t index, int thread) {
    task(Range{0, count}.chunk(index, length), thread);
  };
  parallel_for(divide_up(count, length), std::cref(one));  // A reference allocates nothing.
}

}  // namespace rankfold
