#include "data/packing/bit_array.hpp"

#include <array>

#include "core/bins.hpp"

namespace rankfold {

void BitArray::write(Range places, const NumberSource& source) {
  static_assert(task_length % 8 == 0, "no two threads share a byte");
  const Count start = places.begin - places.begin % task_length;
  parallel_chunks(places.end - start, task_length, [&](Range chunk, int) {
    const Range mine = places.within({start + chunk.begin, start + chunk.end});
    std::array<std::uint32_t, task_length> numbers;
    source(mine, numbers.data());
    kernels::pack_bits({numbers.data(), mine.size()}, width_, bytes_.data(), mine.begin * width_);
  });
}

}  // namespace rankfold
