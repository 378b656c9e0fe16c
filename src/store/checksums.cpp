#include "store/checksums.hpp"

#include <array>
#include <atomic>

#include "core/buffer.hpp"
#include "core/hash.hpp"
#include "core/parallel.hpp"

namespace rankfold {

std::size_t ArrayShape::row_bytes() const {
  constexpr std::array<std::size_t, 5> sizes{1, 4, 8, 4, 8};
  return sizes.at(static_cast<std::size_t>(element)) * std::max(columns, Count{1});
}

std::uint64_t fingerprint_of(const FileLayout& layout) {
  std::uint64_t sum = 0;
  for (const auto& [name, array] : layout.arrays) {
    if (!name.starts_with(block_sums_group)) sum += hash_bytes(name, array.checksum);
  }
  return sum;
}

void read_unchecked(const File& file, const FileLayout& layout, const std::string& array,
                    Range rows, char* out) {
  const auto& [shape, offset, checksum] = layout.arrays.at(array);
  if (!offset) return read_chunked(file, array, shape, rows, out);
  const std::span bytes(out, rows.size() * shape.row_bytes());
  if (file.read_at(*offset + rows.begin * shape.row_bytes(), bytes) != bytes.size())
    throw Damaged(fmt::format("{} is damaged: an array cannot be read", file.name()));
}

std::vector<Count> checksums_in(const File& file, const FileLayout& layout,
                                std::span<const Slab> slabs) {
  std::vector<std::pair<std::size_t, Range>> tasks;
  for (std::size_t i = 0; i < slabs.size(); ++i) {
    const Count length = rows_in(task_bytes, layout.arrays.at(slabs[i].array).shape);
    for (Count chunk = 0; chunk * length < slabs[i].rows.size(); ++chunk)
      tasks.emplace_back(i, slabs[i].rows.chunk(chunk, length));
  }
  std::vector<Count> sums(slabs.size());
  PerThread<Buffer<char>> rooms;
  parallel_for(tasks.size(), [&](std::size_t task, int thread) {
    const auto [i, rows] = tasks[task];
    const std::size_t row_bytes = layout.arrays.at(slabs[i].array).shape.row_bytes();
    Buffer<char>& bytes = rooms[thread];
    bytes.resize_for_overwrite(rows.size() * row_bytes);
    read_unchecked(file, layout, slabs[i].array, rows, bytes.data());
    std::atomic_ref(sums[i]) += checksum_rows(bytes.data(), rows, row_bytes);
  });
  return sums;
}

}  // namespace rankfold
