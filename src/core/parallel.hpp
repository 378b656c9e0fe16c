#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// The number of threads that this rank computes with.
int thread_count();
void set_thread_count(int threads);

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

  T& operator[](int thread) { return slots_[thread].value; }

 private:
  struct alignas(128) Slot {
    T value;
  };
  std::vector<Slot> slots_;
};

/// Calls task(chunk, thread) for each chunk of `length` numbers in [0, count).
inline void parallel_chunks(Count count, Count length,
                            const std::function<void(Range, int)>& task) {
  parallel_for(divide_up(count, length), [&](std::size_t index, int thread) {
    task(Range{0, count}.chunk(index, length), thread);
  });
}

}  // namespace rankfold
