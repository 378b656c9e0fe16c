#include "core/parallel.hpp"

#include <omp.h>

#include <atomic>
#include <exception>

#include "core/attention.hpp"
#include "core/spelling.hpp"

namespace rankfold {
namespace {

thread_local int threads_in_use = 1;

std::atomic<bool> threads_are_unbound = false;

/// OpenMP binds a thread when it starts it, so each has to free itself.
void unbind_if_asked() {
  thread_local bool is_unbound = false;
  if (!threads_are_unbound || std::exchange(is_unbound, true)) return;
  const cpu_set_t cores = usable_cores();
  sched_setaffinity(0, sizeof cores, &cores);
}

}  // namespace

cpu_set_t usable_cores() {
  cpu_set_t cores{};
  // Under OMP_PROC_BIND or OMP_PLACES, OpenMP has bound the main thread to the first of its places.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> in_place(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, in_place.data());
    for (const int core : in_place) CPU_SET(core, &cores);
  }
  if (CPU_COUNT(&cores) == 0) sched_getaffinity(0, sizeof cores, &cores);
  return cores;
}

void unbind_threads() {
  threads_are_unbound = omp_get_num_places() > 0;
  unbind_if_asked();
}

int thread_count() { return threads_in_use; }

void set_thread_count(int threads) {
  RANKFOLD_ASSERT(threads > 0);
  threads_in_use = threads;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t, int)>& task) {
  if (count > 1) Attention::heed();
  const Attention of_tasks(nullptr);
  if (threads_in_use == 1 || count < 2 || omp_in_parallel() != 0) {
    for (std::size_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  std::exception_ptr first_error;
  std::size_t first_index = count;
  const int threads = threads_in_use;
  const OptionSpeller speller = current_speller();
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t index = 0; index < count; ++index) {
    const ThreadCountScope inherited(threads);
    const SpellingScope spelling(speller);
    try {
      unbind_if_asked();
      task(index, omp_get_thread_num());
    } catch (...) {
#pragma omp critical
      if (index < first_index) {
        first_index = index;
        first_error = std::current_exception();
      }
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace rankfold
