#include "core/buffer.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <memory>
#include <new>

#include "core/overflow.hpp"
#include "core/parallel.hpp"
#include "core/recycling.hpp"

namespace rankfold {
namespace {

constexpr std::align_val_t cache_line{64};
constexpr std::size_t huge_page = std::size_t{2} << 20U;
constexpr std::size_t largest_base_page = std::size_t{64} << 10U;

/// All threads zero a larger block, since that mostly means faulting its pages in.
constexpr std::size_t zeroed_at_once = std::size_t{128} << 10U;

/// glibc pins a hole behind each aligned block that it frees, and cannot use it for another of the
/// same size. So from this size on, a block is a plain one, whose offset lies in the byte before
/// it.
constexpr std::size_t self_aligned = std::size_t{32} << 10U;

void* allocate_on_heap(std::size_t bytes) {
  if (bytes < self_aligned) return operator new(bytes, cache_line);
  constexpr auto line = static_cast<std::size_t>(cache_line);
  auto* block = static_cast<std::uint8_t*>(operator new(bytes + line));
  const std::size_t offset = line - reinterpret_cast<std::uintptr_t>(block) % line;
  block[offset - 1] = static_cast<std::uint8_t>(offset);
  return block + offset;
}

void* allocate_pages(std::size_t bytes) {
  // Map a huge page too much, and trim both ends, so that the start is on a huge page's boundary.
  bytes = round_up(bytes, largest_base_page);
  std::size_t space = bytes + huge_page;
  void* mapped = mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  void* memory = mapped;
  std::align(huge_page, bytes, memory, space);
  if (memory != mapped) munmap(mapped, bytes + huge_page - space);
  munmap(static_cast<char*>(memory) + bytes, space - bytes);
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

/// A smaller block is not worth a file.
constexpr std::size_t least_spillable = std::size_t{256} << 10U;

thread_local const Overflow* overflow = nullptr;
thread_local Recycling* recycling = nullptr;
std::atomic<Count> bytes_in_memory = 0;
std::atomic<Count> bytes_on_disk = 0;

}  // namespace

OverflowScope::OverflowScope(const Overflow* own) : previous_(std::exchange(overflow, own)) {}
OverflowScope::~OverflowScope() { overflow = previous_; }

Recycling::Recycling() : previous_(std::exchange(recycling, this)) {}

Recycling::~Recycling() {
  recycling = previous_;
  while (!kept_.empty()) free_smallest();
}

void* Recycling::take(std::size_t bytes) {
  if (const auto same = kept_.extract(bytes)) return same.mapped();
  while (room_ < bytes && !kept_.empty()) free_smallest();
  room_ -= std::min(room_, bytes);
  return nullptr;
}

void Recycling::free_smallest() {
  const auto smallest = kept_.extract(kept_.begin());
  munmap(smallest.mapped(), smallest.key());
  room_ += smallest.key();
}

Count memory_at_hand() { return overflow != nullptr ? overflow->memory() : ~Count{0}; }

Count cache_at_hand() { return overflow != nullptr ? overflow->cache_bytes() : 0; }

Count scratch_at_hand() { return overflow != nullptr ? overflow->free_bytes() : 0; }

SpillableBytes spillable_bytes() { return {bytes_in_memory, bytes_on_disk}; }

namespace detail {

void* allocate_zeroed(std::size_t bytes) {
  if (bytes <= zeroed_at_once) return std::memset(allocate_on_heap(bytes), 0, bytes);
  void* used = bytes < huge_page      ? allocate_on_heap(bytes)
               : recycling != nullptr ? recycling->take(round_up(bytes, largest_base_page))
                                      : nullptr;
  if (used == nullptr) return allocate_pages(bytes);
  parallel_chunks(bytes, std::max(zeroed_at_once / 4, bytes / 256), [used](Range some, int) {
    std::memset(static_cast<char*>(used) + some.begin, 0, some.size());
  });
  return used;
}

void* allocate_spillable(std::size_t bytes, Home& home) {
  if (bytes < least_spillable) return allocate_zeroed(bytes);
  bytes = round_up(bytes, largest_base_page);
  const bool fits = overflow == nullptr || overflow->has_room(bytes);
  void* memory = fits ? allocate_pages(bytes) : overflow->map(nullptr, bytes);
  (fits ? bytes_in_memory : bytes_on_disk) += bytes;
  home = fits ? Home::process_until_spilled : Home::file;
  return memory;
}

void spill(void* memory, std::size_t bytes, Home& home) {
  if (home != Home::process_until_spilled || overflow == nullptr) return;
  bytes = round_up(bytes, largest_base_page);
  overflow->map(memory, bytes);
  bytes_in_memory -= bytes;
  bytes_on_disk += bytes;
  home = Home::file;
}

void release(void* memory, std::size_t bytes, Home home) {
  if (home == Home::lender) return;
  if (home != Home::process || bytes >= huge_page) {
    bytes = round_up(bytes, largest_base_page);
    if (home == Home::process && recycling != nullptr) return recycling->keep(memory, bytes);
    munmap(memory, bytes);
    if (home != Home::process) (home == Home::file ? bytes_on_disk : bytes_in_memory) -= bytes;
  } else if (bytes < self_aligned) {
    operator delete(memory, cache_line);
  } else {
    auto* start = static_cast<std::uint8_t*>(memory);
    operator delete(start - start[-1]);
  }
}

}  // namespace detail
}  // namespace rankfold
