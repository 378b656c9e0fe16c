#pragma once

#include <cstddef>

#include "core/types.hpp"

namespace rankfold {

/// Where spillable Buffers go when memory is short. Each thread that calls the library has its own,
/// or none, and then they all stay in memory.
class Overflow {
 public:
  virtual ~Overflow() = default;

  /// What this rank has for everything.
  [[nodiscard]] virtual Count memory() const = 0;

  /// Whether so many more bytes of spillable Buffers may lie in memory.
  [[nodiscard]] virtual bool has_room(Count bytes) const = 0;

  /// How much of its files the kernel can keep in memory. A ulimit does not bound that.
  [[nodiscard]] virtual Count cache_bytes() const = 0;

  /// What the disk has room for.
  [[nodiscard]] virtual Count free_bytes() const = 0;

  /// Maps a new file of zeros. Given a `place`, the file takes over that memory and what it holds.
  virtual void* map(void* place, std::size_t bytes) const = 0;
};

/// Sets the Overflow, or null, for as long as it lives.
class OverflowScope {
 public:
  explicit OverflowScope(const Overflow* own);
  OverflowScope(const OverflowScope&) = delete;
  OverflowScope& operator=(const OverflowScope&) = delete;
  ~OverflowScope();

 private:
  const Overflow* previous_;
};

/// Overflow::memory(), or without one all there is.
Count memory_at_hand();

/// Overflow::cache_bytes(), or without one zero.
Count cache_at_hand();

/// Overflow::free_bytes(), or without one zero.
Count scratch_at_hand();

/// The bytes of all spillable Buffers of this process.
struct SpillableBytes {
  Count in_memory;
  Count on_disk;
};
SpillableBytes spillable_bytes();

}  // namespace rankfold
