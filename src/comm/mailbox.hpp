#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "comm/communicator.hpp"

namespace rankfold {

/// Letters between any two ranks, for work whose traffic no rank knows beforehand.
///
///     Mailbox mailbox(comm);
///     mailbox.send(owner, question);
///     while (!mailbox.all_finished()) {
///       if (auto letter = mailbox.receive()) answer_or_forward(*letter);
///       if (has_all_its_answers) mailbox.finish();
///     }
///
/// Every rank opens the same mailboxes in the same order, and uses them on its main thread. No
/// member blocks. Letters arrive in any order. Closing a mailbox before all_finished() makes the
/// call fail on all ranks.
class Mailbox {
 public:
  explicit Mailbox(const Communicator& comm);
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  /// The letter may have any size, and `rank` may be this rank.
  void send(int rank, std::vector<char> letter);

  /// A letter that has arrived whole, if there is one. It moves all letters along, and takes a few
  /// off the wire ahead of being asked. With none to give, it yields if ranks outnumber cores.
  std::optional<std::vector<char>> receive();

  /// Only moves letters along.
  void progress();

  /// Says that this rank expects no more answers of its own; saying it again does nothing. From
  /// then on it may send only letters that a rank which has not finished is waiting on.
  void finish();

  /// Whether all ranks have called finish(), and receive() has returned every letter for this one.
  [[nodiscard]] bool all_finished();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace rankfold
