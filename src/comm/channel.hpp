#pragma once

// What Communicator, Transfer and Mailbox are built on. Nothing outside src/comm includes it.

#include <mpi.h>

#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "core/buffer.hpp"
#include "core/error.hpp"
#include "core/types.hpp"

namespace rankfold {

/// Throws unless `code`, which an MPI function returned, says that it succeeded.
void check_mpi(int code);

/// Moves a request along. MPICH's MPI_Testall would hand an error to the host's handler, not ours.
bool is_complete(MPI_Request& request);

/// The bytes in a message.
Count length_of(const MPI_Status& status);

/// Unwinds a rank because another has failed. It is no std::exception, so that only
/// Communicator::guarded() catches it.
struct Abandoned {};

/// What a rank is about to do together with the others.
enum class Step : std::uint8_t {
  begin_guarded = 1,
  end_guarded,
  begin_local_work,
  end_local_work,
  max,
  max_double,
  max_array,
  sum,
  sum_before,
  text_length,
  broadcast,
  partition,
  gather,
  gather_on_node,
  incoming,
};

enum Tag : std::uint8_t { alarm_tag, exchange_tag, funnel_tag, first_mailbox_tag };

/// A private MPI communicator on which a rank can fail at any point without stranding the others.
///
/// MPI can cancel neither a collective nor a send, so two rules make every operation complete:
///
/// - Each collective starts at a *gate*: one reduction that always has the same shape. A failed
///   rank goes to the next gate too, and says so there. Either all ranks go on into the collective,
///   where nothing throws, or none does.
/// - A rank that waits for single messages listens for the *alarm*, which goes round the ranks in
///   a ring. From then on it withdraws its receives and discards what arrives, so all sends end.
///
/// Say rank 0 waits at a gate, rank 1 waits for rows from rank 2, and rank 2 throws. Rank 2 alarms
/// rank 0 and goes to the gate; rank 0 alarms rank 1, which unwinds and goes there too. The gate
/// opens with "failed", and rank 0 unwinds. Once as many messages have been received as were sent,
/// all ranks take rank 2's error, and the channel is as good as new.
///
/// A channel of one rank has nobody to tell. Using it calls no MPI and changes nothing in it.
class Channel {
 public:
  /// Collective over `parent`.
  static std::shared_ptr<Channel> duplicate(MPI_Comm parent);

  /// One rank, without MPI.
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Waits until all ranks are at the same `step` with the same `length`, and returns their largest
  /// `value`. Throws Abandoned if one has failed. Nothing may throw between it and the collective.
  Count gate(Step step, Count length = 0, Count value = 0);

  /// Throws Abandoned if a rank is known to have failed.
  void heed_alarm();
  void raise_alarm();

  /// Passes the alarm on if it has come, discards messages from then on, and says whether it has.
  bool listen();

  /// Called by every rank once it has unwound, with what it threw, or null if it was abandoned.
  /// Returns the failure of the lowest rank that had one.
  Error recover(const std::exception_ptr& thrown);

  /// What recover() returns on a channel of one rank.
  static Error own_failure(const std::exception_ptr& thrown);

  /// Gives the processor away if ranks outnumber cores.
  void rest() const;

  /// Ends a turn of a loop that waits, and says whether the alarm has come. Only some turns listen
  /// and rest, since Open MPI yields in every call on a crowded node, and each yield delays a rank.
  bool idle();

  /// Whether a message has come that no receive was posted for.
  bool probe(int source, int tag, MPI_Status& status) const;

  /// Waits for such a message.
  void await(int source, int tag, MPI_Status& status);

  /// The most bytes in a message between two ranks.
  [[nodiscard]] Count piece_bytes() const { return std::min(message_cap, largest_piece); }

  MPI_Comm handle = MPI_COMM_NULL;
  MPI_Comm node = MPI_COMM_NULL;  ///< The ranks that share this rank's memory.
  int rank = 0;
  int size = 1;
  int node_size = 1;
  Count message_cap = Count{1} << 30U;
  Count bytes_received = 0;
  Count mailboxes_opened = 0;
  int guarded_depth = 0;

  /// If set, a rank that has failed calls it while it waits for the others to notice.
  std::function<void(const Error&, double seconds_waited)> while_alone;

 private:
  friend class Requests;
  struct Ballot;

  /// Small enough that a rank can discard any message without allocating.
  static constexpr Count largest_piece = Count{4} << 20U;

  void vote(Ballot& ballot, const std::exception_ptr& thrown = nullptr);
  void wait_listening(std::span<MPI_Request> requests, const std::exception_ptr& thrown = nullptr);

  MPI_Comm gates_ = MPI_COMM_NULL;  ///< Apart from `handle`, whose messages may be discarded.
  std::thread::id maker_ = std::this_thread::get_id();
  bool is_crowded_ = false;
  Count turns_ = 0;
  Buffer<char> scratch_{largest_piece};
  Count unreceived_ = 0;  ///< Messages sent less those received here, modulo 2^64.
  MPI_Request alarm_ = MPI_REQUEST_NULL;
  bool is_alarmed_ = false;
  bool all_are_alarmed_ = false;
};

/// Messages between two ranks that are under way. The destructor returns only when MPI has let go
/// of their buffers, so it must run before theirs. If an exception interrupts them, the call fails
/// on all ranks.
class Requests {
 public:
  enum class Until : std::uint8_t { sent, received };

  explicit Requests(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}
  Requests(const Requests&) = delete;
  Requests& operator=(const Requests&) = delete;
  ~Requests();

  /// Each starts as many messages as the bytes need, and none for no bytes.
  void send(int target, int tag, std::span<const char> bytes, Until until = Until::sent);
  void receive(int source, int tag, std::span<char> bytes);

  /// Each starts exactly one message.
  void send_one(int target, int tag, std::span<const char> bytes, Until until = Until::sent);
  void receive_one(int source, int tag, std::span<char> bytes);

  /// Moves the messages along, and says whether all are complete.
  bool test();
  void wait();

 private:
  void withdraw_receives();

  std::shared_ptr<Channel> channel_;
  std::vector<MPI_Request> sends_;
  std::vector<MPI_Request> receives_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

/// Calls message(offset, length) for each piece of [0, count), with lengths of at most `cap`.
template <class Message>
void in_messages(Count count, Count cap, Message message) {
  for (Count at = 0; at < count; at += cap) message(at, narrow<int>(std::min(cap, count - at)));
}

}  // namespace rankfold
