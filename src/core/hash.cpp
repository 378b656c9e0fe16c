#include "core/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <atomic>

#include "core/parallel.hpp"

namespace rankfold {
namespace {

/// A row length known at compile time lets XXH3 shrink to a few multiplications.
template <class Length>
std::uint64_t sum_hashes(const char* data, Range rows, Length row_bytes) {
  std::uint64_t sum = 0;
  for (Count row = rows.begin; row < rows.end; ++row, data += row_bytes) {
    sum += XXH3_64bits_withSeed(data, row_bytes, row * 0x9E3779B97F4A7C15);
  }
  return sum;
}

template <std::size_t length>
using Fixed = std::integral_constant<std::size_t, length>;

}  // namespace

std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t checksum_rows(const void* data, Range rows, std::size_t row_bytes) {
  std::atomic<std::uint64_t> sum = 0;
  parallel_chunks(rows.size(), 1U << 14U, [&](Range chunk, int) {
    const char* first = static_cast<const char*>(data) + chunk.begin * row_bytes;
    const Range numbers{rows.begin + chunk.begin, rows.begin + chunk.end};
    sum += row_bytes == 1   ? sum_hashes(first, numbers, Fixed<1>{})
           : row_bytes == 4 ? sum_hashes(first, numbers, Fixed<4>{})
           : row_bytes == 8 ? sum_hashes(first, numbers, Fixed<8>{})
                            : sum_hashes(first, numbers, row_bytes);
  });
  return sum;
}

double hash_fraction(std::uint64_t seed, RowNumber user, RowNumber item) {
  const std::array<std::uint64_t, 2> key{seed, (std::uint64_t{user} << 32U) | item};
  return static_cast<double>(XXH3_64bits(key.data(), sizeof key) >> 11U) * 0x1p-53;
}

}  // namespace rankfold
