#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/types.hpp"

namespace rankfold {

/// Ids fall into this many buckets. Row numbers, and so every file, depend on it.
inline constexpr std::uint32_t bucket_count = 1U << 16U;

/// XXH3, 64 bits.
std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0);

/// The bucket of an id, or of its hash.
inline std::uint32_t bucket_of(std::uint64_t hash) { return hash >> 48U; }
inline std::uint32_t bucket_of(std::string_view id) { return bucket_of(hash_bytes(id)); }

/// The checksum of some rows of an array: the sum of their hashes, each seeded by its row number.
/// The checksums of the pieces of an array add up to that of the whole, however it is cut.
std::uint64_t checksum_rows(const void* data, Range rows, std::size_t row_bytes);

/// A number in [0, 1) that depends only on the arguments.
double hash_fraction(std::uint64_t seed, RowNumber user, RowNumber item);

}  // namespace rankfold
