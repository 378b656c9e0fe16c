#include "comm/shared_memory.hpp"

#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <random>

namespace rankfold {

Count SharedMemory::limit(const Communicator& comm, const Partition& nodes) {
  if (nodes.ranks() == comm.size()) return 0;
  const SharedMemory trial(comm, nodes.range(nodes.owner(comm.rank())), 0);
  shminfo limits{};
  if (trial.data() != nullptr) shmctl(0, IPC_INFO, reinterpret_cast<shmid_ds*>(&limits));
  const Count page = sysconf(_SC_PAGESIZE);
  const Count pages = std::min(limits.shmmax / page, limits.shmall);
  return comm.min(std::max(pages * page, header_bytes) - header_bytes);
}

SharedMemory::SharedMemory(const Communicator& comm, Range ranks, Count bytes)
    : comm_(comm), ranks_(ranks), size_(bytes) {
  // In a container of its own, a rank would find another block under the same id, or none. So the
  // block begins with a random mark.
  std::array<int, 2> id_and_mark{};
  auto& [id, mark] = id_and_mark;
  const bool is_first = std::cmp_equal(comm.rank(), ranks.begin);
  if (is_first) {
    mark = static_cast<int>(std::random_device()());
    id = shmget(IPC_PRIVATE, header_bytes + bytes, 0600);
    attach(id);
    shmctl(id, IPC_RMID, nullptr);
    if (block_) std::memcpy(block_.get(), &mark, sizeof mark);
  }
  hear_from_first(id_and_mark.data(), sizeof id_and_mark);
  if (!is_first) attach(id);
  if (block_ && std::memcmp(block_.get(), &mark, sizeof mark) != 0) block_.reset();
  if (block_) madvise(block_.get(), header_bytes + bytes, MADV_HUGEPAGE);
  meet();  // The block ends when no rank has it mapped.
}

void SharedMemory::attach(int id) {
  void* block = shmat(id, nullptr, 0);
  if (reinterpret_cast<std::intptr_t>(block) != -1) block_.reset(static_cast<char*>(block));
}

void SharedMemory::Detach::operator()(char* block) const { shmdt(block); }

void SharedMemory::hear_from_first(void* words, Count bytes) const {
  const int first = narrow<int>(ranks_.begin);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  Transfer transfer(comm_);
  if (comm_.rank() != first) transfer.receive(first, words, bytes);
  for (int rank = first + 1; comm_.rank() == first && ranks_.contains(rank); ++rank)
    transfer.send(rank, words, bytes);
  transfer.wait();
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void SharedMemory::meet() const {
  const int first = narrow<int>(ranks_.begin);
  std::vector<char> signs(ranks_.size());
  std::atomic_thread_fence(std::memory_order_seq_cst);
  Transfer transfer(comm_);
  if (comm_.rank() != first) transfer.send(first, signs.data(), 1);
  for (int rank = first + 1; comm_.rank() == first && ranks_.contains(rank); ++rank)
    transfer.receive(rank, &signs[rank - first], 1);
  transfer.wait();
  hear_from_first(signs.data(), 1);
}

}  // namespace rankfold
