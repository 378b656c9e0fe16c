#include "kernels/sort.hpp"

#include <hwy/contrib/sort/vqsort.h>

namespace rankfold::kernels {

void sort(std::span<std::uint64_t> keys) {
  thread_local const hwy::Sorter sorter;
  sorter(keys.data(), keys.size(), hwy::SortAscending());
}

}  // namespace rankfold::kernels
