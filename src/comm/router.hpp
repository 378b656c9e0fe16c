#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "core/buffer.hpp"
#include "core/id_list.hpp"

namespace rankfold {

/// Sends each of a bounded list of things to the rank that it belongs to, and carries answers back.
///
/// Things arrive ordered by sending rank, and in their original order within a rank. The
/// constructor and every member that moves data are collective.
class Router {
 public:
  /// Thing i, for i below `count`, goes to rank destination(i).
  template <class Destination>
  Router(const Communicator& comm, std::size_t count, Destination destination) : comm_(comm) {
    std::vector<Count> sizes(comm.size());
    if (comm.size() == 1) {
      sizes[0] = count;
    } else {
      slots_.resize(count);
      for (std::size_t i = 0; i < count; ++i) {
        slots_[i] = destination(i);
        RANKFOLD_ASSERT(slots_[i] < sizes.size());
        ++sizes[slots_[i]];
      }
    }
    plan(sizes);
  }

  /// Which of the arrivals came from which rank.
  [[nodiscard]] const Partition& arrivals() const { return incoming_; }

  /// Sends thing(i) for each i, and returns what arrives here.
  template <class Thing>
  [[nodiscard]] auto send(Thing thing) const {
    using T = std::remove_cvref_t<decltype(thing(std::size_t{}))>;
    Buffer<T> sorted(outgoing_.total());
    for (std::size_t i = 0; i < sorted.size(); ++i) sorted[slot(i)] = thing(i);
    return move(std::move(sorted), outgoing_, incoming_);
  }

  [[nodiscard]] IdList send_ids(const IdList& ids) const;

  /// Takes answer(j) for each arrival j, and returns the answers to this rank's things, in order.
  template <class Answer>
  [[nodiscard]] auto reply(Answer answer) const {
    using T = std::remove_cvref_t<decltype(answer(std::size_t{}))>;
    Buffer<T> answers(incoming_.total());
    for (std::size_t j = 0; j < answers.size(); ++j) answers[j] = answer(j);
    Buffer<T> sorted = move(std::move(answers), incoming_, outgoing_);
    if (slots_.empty()) return sorted;
    Buffer<T> in_order(sorted.size());
    for (std::size_t i = 0; i < sorted.size(); ++i) in_order[i] = sorted[slots_[i]];
    return in_order;
  }

 private:
  void plan(std::span<const Count> sizes);

  [[nodiscard]] std::size_t slot(std::size_t i) const { return slots_.empty() ? i : slots_[i]; }

  template <class T>
  [[nodiscard]] Buffer<T> move(Buffer<T> things, const Partition& from, const Partition& to) const {
    if (comm_.size() == 1) return things;
    Buffer<T> arrived(to.total());
    comm_.start_exchange(things.data(), from, arrived.data(), to, sizeof(T)).wait();
    return arrived;
  }

  Communicator comm_;
  std::vector<std::uint32_t> slots_;  ///< Each thing's place once sorted by rank; none on one rank.
  Partition outgoing_;
  Partition incoming_;
};

/// How many small things a rank routes at a time: few enough to stay in cache, and enough to give
/// each message some size.
inline Count round_length(const Communicator& comm) {
  return std::max(Count{1} << 16U, Count{512} * comm.size());
}

/// Calls round(chunk) for each chunk of `length` in [0, count), and then with empty chunks until
/// every rank is done, so that `round` may be collective.
inline void in_rounds(const Communicator& comm, Count count, Count length,
                      const std::function<void(Range)>& round) {
  const Count rounds = comm.max(divide_up(count, length));
  for (Count i = 0; i < rounds; ++i) round(Range{0, count}.chunk(i, length));
}

}  // namespace rankfold
