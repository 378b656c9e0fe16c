#pragma once

// What the reader and the writer share. Nothing here is collective.

#include "store/layout.hpp"

namespace rankfold {

/// The bytes that a thread reads or writes at a time, unless a single row is larger.
inline constexpr Count task_bytes = Count{256} << 10U;

/// A model keeps a checksum for each block of a large array, so that a part of it can be verified.
/// Those of array A are the array `block_sums_group`A.
inline constexpr std::string_view block_sums_group = "checksums/";

/// As many whole rows as fit in so many bytes, and at least one.
inline Count rows_in(Count bytes, ArrayShape shape) {
  return std::max(Count{1}, bytes / shape.row_bytes());
}

/// A checksum of all arrays.
std::uint64_t fingerprint_of(const FileLayout& layout);

/// Some rows of an array.
struct Slab {
  std::string array;
  Range rows;
};

/// Reads rows as they are in the file. Throws Damaged if that ends before them.
void read_unchecked(const File& file, const FileLayout& layout, const std::string& array,
                    Range rows, char* out);

/// The checksum of what the file holds in each slab, read by all threads.
std::vector<Count> checksums_in(const File& file, const FileLayout& layout,
                                std::span<const Slab> slabs);

}  // namespace rankfold
