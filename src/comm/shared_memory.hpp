#pragma once

#include <memory>

#include "comm/communicator.hpp"

namespace rankfold {

/// A block of memory that some consecutive ranks of one node all have mapped. A page lies near the
/// thread that touches it first.
///
/// It is a System V segment that is marked for removal as soon as it exists. Unlike an MPI window,
/// a rank can let go of it alone, as it must when it fails. It takes no room in /dev/shm, which
/// containers keep small, and a killed job leaves nothing behind.
class SharedMemory {
 public:
  /// The largest block that the ranks of each of `nodes` can share, or zero. Collective.
  static Count limit(const Communicator& comm, const Partition& nodes);

  /// Each of `ranks` calls it, with the same arguments.
  SharedMemory(const Communicator& comm, Range ranks, Count bytes);

  /// Aligned to a cache line. It is null if this rank could not map the block.
  [[nodiscard]] char* data() const { return block_ ? block_.get() + header_bytes : nullptr; }
  [[nodiscard]] Count size() const { return size_; }
  [[nodiscard]] Range ranks() const { return ranks_; }

  /// Waits until all its ranks have called this. Each then sees what the others wrote before.
  void meet() const;

 private:
  static constexpr Count header_bytes = 64;

  struct Detach {
    void operator()(char* block) const;
  };

  void attach(int id);
  void hear_from_first(void* words, Count bytes) const;

  Communicator comm_;
  Range ranks_;
  Count size_;
  std::unique_ptr<char, Detach> block_;
};

}  // namespace rankfold
