#include "kernels/sort.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

namespace rankfold::kernels {

void sort(std::span<std::uint64_t> keys) {
  // Highway asks the kernel for a seed at every call.
  if (keys.size() <= 64) return std::sort(keys.begin(), keys.end());
  thread_local const hwy::Sorter sorter;
  sorter(keys.data(), keys.size(), hwy::SortAscending());
}

}  // namespace rankfold::kernels
