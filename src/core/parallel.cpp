#include "core/parallel.hpp"

#include <omp.h>

#include <exception>

namespace rankfold {
namespace {

int threads_in_use = 1;

}  // namespace

int thread_count() { return threads_in_use; }

void set_thread_count(int threads) { threads_in_use = threads; }

void parallel_for(std::size_t count, const std::function<void(std::size_t, int)>& task) {
  if (threads_in_use == 1 || count < 2 || omp_in_parallel() != 0) {
    for (std::size_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  std::exception_ptr first_error;
  std::size_t first_index = count;
#pragma omp parallel for schedule(dynamic) num_threads(threads_in_use)
  for (std::size_t index = 0; index < count; ++index) {
    try {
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
