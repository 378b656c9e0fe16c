#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "core/buffer.hpp"
#include "core/id_list.hpp"
#include "core/parallel.hpp"

namespace rankfold {

/// The list of thing(i) for each i below `count`, made on all threads.
template <class Thing>
[[nodiscard]] auto listed(std::size_t count, const Thing& thing) {
  Buffer<std::remove_cvref_t<decltype(thing(count))>> list(count);
  parallel_steps(count, [&](Count i) { list[i] = thing(i); });
  return list;
}

/// Sends each of a bounded list of things to the rank that it belongs to, and carries answers back.
/// For one kind of thing, tell_owners() and ask_owners() say the same in one call.
///
/// Things arrive ordered by sending rank, and in their original order within a rank. The
/// constructor and every member that moves data are collective.
class Router {
 public:
  /// Thing i, for i below `count`, goes to rank destination(i). All threads call it.
  template <class Destination>
  Router(const Communicator& comm, std::size_t count, Destination destination)
      : comm_(comm), slots_(listed(comm.size() > 1 ? count : 0, [&](std::size_t i) {
          return static_cast<std::uint32_t>(destination(i));
        })) {
    plan(count);
  }

  /// Which of the arrivals came from which rank.
  [[nodiscard]] const Partition& arrivals() const { return incoming_; }

  /// Sends thing(i) for each i, and returns what arrives here. All threads call `thing`.
  template <class Thing>
  [[nodiscard]] auto send(Thing thing) const {
    if (comm_.size() == 1) return listed(outgoing_.total(), thing);
    Buffer<std::remove_cvref_t<decltype(thing(std::size_t{}))>> sorted(slots_.size());
    parallel_steps(slots_.size(), [&](Count i) { sorted[slots_[i]] = thing(i); });
    return move(sorted, outgoing_, incoming_);
  }

  [[nodiscard]] IdList send_ids(const IdList& ids) const;

  /// Takes an answer for each arrival, and returns the answers to this rank's things, in order.
  template <class T>
  [[nodiscard]] Buffer<T> reply(Buffer<T> answers) const {
    if (comm_.size() == 1) return answers;
    const Buffer<T> sorted = move(answers, incoming_, outgoing_);
    return listed(slots_.size(), [&](std::size_t i) { return sorted[slots_[i]]; });
  }

  /// The same with answer(j) for each arrival j. One thread calls it in order, so it may keep
  /// state.
  template <std::invocable<std::size_t> Answer>
  [[nodiscard]] auto reply(Answer answer) const {
    Buffer<std::remove_cvref_t<decltype(answer(std::size_t{}))>> answers(incoming_.total());
    for (std::size_t j = 0; j < answers.size(); ++j) answers[j] = answer(j);
    return reply(std::move(answers));
  }

 private:
  void plan(std::size_t count);

  template <class T>
  [[nodiscard]] Buffer<T> move(const Buffer<T>& things, const Partition& from,
                               const Partition& to) const {
    Buffer<T> arrived(to.total());
    comm_.start_exchange(things.data(), from, arrived.data(), to, sizeof(T)).wait();
    return arrived;
  }

  Communicator comm_;
  Buffer<std::uint32_t> slots_;  ///< Each thing's place once sorted by rank; none on one rank.
  Partition outgoing_;
  Partition incoming_;
};

/// Sends each of `things` to rank owner(thing), and returns those that this rank is told, ordered
/// as by Router. All threads call `owner`. Collective.
template <class Things, class Owner>
[[nodiscard]] auto tell_owners(const Communicator& comm, const Things& things, Owner owner) {
  return Router(comm, things.size(), [&](std::size_t i) { return owner(things[i]); })
      .send([&](std::size_t i) { return things[i]; });
}

/// Returns answer(question) for each of `questions`, as rank owner(question) gives it. All threads
/// call `owner` and `answer`. Collective.
template <class Questions, class Owner, class Answer>
[[nodiscard]] auto ask_owners(const Communicator& comm, const Questions& questions, Owner owner,
                              Answer answer) {
  const auto answers_to = [&](const auto& asked) {
    return listed(asked.size(), [&](std::size_t j) { return answer(asked[j]); });
  };
  if (comm.size() == 1) return answers_to(questions);
  const Router router(comm, questions.size(), [&](std::size_t i) { return owner(questions[i]); });
  return router.reply(answers_to(router.send([&](std::size_t i) { return questions[i]; })));
}

/// How many small things a rank routes at a time: few enough to stay in cache, and enough to give
/// each message some size and each of `threads` some work.
inline Count round_length(Count ranks, Count threads) {
  return std::max(threads << 16U, std::min(512 * ranks, Count{1} << 21U));
}

inline Count round_length(const Communicator& comm) { return round_length(comm.size(), 1); }

/// The same where all threads share the work of a round.
inline Count bulk_length(const Communicator& comm) {
  return round_length(comm.size(), thread_count());
}

/// Calls round(chunk) for each chunk of `length` in [0, count), and then with empty chunks until
/// every rank is done, so that `round` may be collective.
inline void in_rounds(const Communicator& comm, Count count, Count length,
                      const std::function<void(Range)>& round) {
  const Count rounds = comm.max(divide_up(count, length));
  for (Count i = 0; i < rounds; ++i) round(Range{0, count}.chunk(i, length));
}

}  // namespace rankfold
