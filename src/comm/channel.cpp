#include "comm/channel.hpp"

#include <sched.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "core/attention.hpp"
#include "core/parallel.hpp"
#include "core/units.hpp"

namespace rankfold {
namespace {

Count configured_message_cap() {
  constexpr Count largest = Count{1} << 30U;
  const char* text = std::getenv("RANKFOLD_MESSAGE_CAP");
  return std::clamp(parse_size(text != nullptr ? text : "").value_or(largest), Count{1}, largest);
}

/// Leaves the message in `space`, since memory may have run out.
ExitCode describe(const std::exception_ptr& thrown, int rank, std::span<char> space) {
  const auto write = [&]<class... Args>(fmt::format_string<const Args&...> format,
                                        const Args&... args) {
    *fmt::format_to_n(space.data(), space.size() - 1, format, args...).out = '\0';
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    write("{}", error.what());
    return error.code();
  } catch (const Interrupted& stop) {
    write("{}", stop.what());
    return ExitCode::stopped;
  } catch (const std::bad_alloc&) {
    write("rank {} is out of memory; use more nodes, or a smaller memory budget", rank);
  } catch (const std::exception& error) {
    write("rank {}: {}", rank, error.what());
  } catch (...) {
    write("rank {}: an exception of an unknown type", rank);
  }
  return ExitCode::failure;
}

}  // namespace

void check_mpi(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  const bool is_known = MPI_Error_string(code, text.data(), &length) == MPI_SUCCESS;
  // Not an Error, which a caller might take for a failure that all ranks share.
  throw std::runtime_error(
      fmt::format("MPI error {}: {}", code, is_known ? text.data() : "unknown"));
}

bool is_complete(MPI_Request& request) {
  int is_done = 0;
  check_mpi(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
  return is_done != 0;
}

Count length_of(const MPI_Status& status) {
  int length = 0;
  check_mpi(MPI_Get_count(&status, MPI_BYTE, &length));
  return length;
}

/// What a rank brings to a gate. It leaves with the maximum of each word.
struct Channel::Ballot {
  Count has_failed = 0;
  Count step = 0;
  Count inverted_step = 0;  ///< Its maximum gives the minimum of the steps.
  Count value = 0;
};

std::shared_ptr<Channel> Channel::duplicate(MPI_Comm parent) {
  int has_started = 0;
  int has_ended = 0;
  check_mpi(MPI_Initialized(&has_started));
  check_mpi(MPI_Finalized(&has_ended));
  if (has_started == 0 || has_ended != 0) refuse("MPI is not running; call MPI_Init_thread first");
  if (parent == MPI_COMM_NULL) refuse("the communicator is MPI_COMM_NULL");

  MPI_Comm own = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(parent, &own));
  check_mpi(MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN));
  std::shared_ptr<Channel> channel;
  cpu_set_t cores{};
  Count cap = 0;
  try {
    channel = std::make_shared<Channel>();
    cores = usable_cores();
    cap = configured_message_cap();
  } catch (const std::bad_alloc&) {
    cap = 0;  // There is no gate yet, so the least cap tells the others.
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &cap, 1, MPI_UINT64_T, MPI_MIN, own));
  if (cap == 0) {
    check_mpi(MPI_Comm_free(&own));
    fail("a rank is out of memory");
  }

  channel->handle = own;
  channel->message_cap = cap;
  check_mpi(MPI_Comm_rank(own, &channel->rank));
  check_mpi(MPI_Comm_size(own, &channel->size));
  if (channel->size == 1) return channel;
  check_mpi(MPI_Comm_dup(own, &channel->gates_));
  check_mpi(MPI_Comm_split_type(own, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &channel->node));
  check_mpi(MPI_Comm_size(channel->node, &channel->node_size));
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, channel->node));
  channel->is_crowded_ = channel->node_size > CPU_COUNT(&cores);
  return channel;
}

Channel::~Channel() {
  // Any thread may be the last to let go of one rank, but it may not be free to call MPI.
  if (handle == MPI_COMM_NULL || (size == 1 && maker_ != std::this_thread::get_id())) return;
  int has_ended = 0;
  if (MPI_Finalized(&has_ended) != MPI_SUCCESS || has_ended != 0) return;
  // If freeing fails, a handle is lost and nothing else.
  for (MPI_Comm* comm : {&node, &gates_, &handle}) {
    if (*comm != MPI_COMM_NULL) MPI_Comm_free(comm);
  }
}

void Channel::rest() const {
  if (is_crowded_) sched_yield();
}

bool Channel::probe(int source, int tag, MPI_Status& status) const {
  int has_come = 0;
  check_mpi(MPI_Iprobe(source, tag, handle, &has_come, &status));
  return has_come != 0;
}

void Channel::await(int source, int tag, MPI_Status& status) {
  while (!probe(source, tag, status)) {
    if (idle()) throw Abandoned();
  }
}

void Channel::raise_alarm() {
  if (size == 1 || std::exchange(is_alarmed_, true)) return;
  check_mpi(MPI_Isend(nullptr, 0, MPI_BYTE, (rank + 1) % size, alarm_tag, handle, &alarm_));
  ++unreceived_;
}

bool Channel::listen() {
  if (size == 1) return false;
  MPI_Status status;
  if (!is_alarmed_ && !probe((rank + size - 1) % size, alarm_tag, status)) return false;
  raise_alarm();
  while (probe(MPI_ANY_SOURCE, MPI_ANY_TAG, status)) {
    check_mpi(MPI_Recv(scratch_.data(), narrow<int>(scratch_.size()), MPI_BYTE, status.MPI_SOURCE,
                       status.MPI_TAG, handle, MPI_STATUS_IGNORE));
    --unreceived_;
  }
  return true;
}

void Channel::heed_alarm() {
  if (listen()) throw Abandoned();
}

bool Channel::idle() {
  if (!is_alarmed_ && ++turns_ % 16 != 0) return false;
  rest();
  return listen();
}

void Channel::wait_listening(std::span<MPI_Request> requests, const std::exception_ptr& thrown) {
  const Stopwatch waited;
  while (!std::ranges::all_of(requests, is_complete)) {
    idle();
    if (thrown && while_alone) {
      const ExitCode code = describe(thrown, rank, scratch_);
      while_alone(Error(code, scratch_.data()), waited.seconds());
    }
  }
}

/// Each rank passes what it knows to the ranks 1 to 7 places ahead, then to those 8, 16, … 56
/// ahead, and so on. Hops are what a gate costs, above all on a crowded node, and 512 ranks need
/// three.
void Channel::vote(Ballot& ballot, const std::exception_ptr& thrown) {
  constexpr int fan_out = 7;
  for (int stride = 1; stride < size; stride *= fan_out + 1) {
    std::array<Ballot, fan_out> heard{};
    std::array<MPI_Request, std::size_t{2} * fan_out> requests{};
    std::size_t started = 0;
    for (int i = 0, distance = stride; i < fan_out && distance < size; ++i, distance += stride) {
      check_mpi(MPI_Irecv(&heard[i], sizeof(Ballot), MPI_BYTE, (rank + size - distance) % size, 0,
                          gates_, &requests[started++]));
      check_mpi(MPI_Isend(&ballot, sizeof(Ballot), MPI_BYTE, (rank + distance) % size, 0, gates_,
                          &requests[started++]));
    }
    wait_listening({requests.data(), started}, thrown);
    for (const auto word :
         {&Ballot::has_failed, &Ballot::step, &Ballot::inverted_step, &Ballot::value}) {
      for (const Ballot& theirs : heard) ballot.*word = std::max(ballot.*word, theirs.*word);
    }
  }
}

Count Channel::gate(Step step, Count length, Count value) {
  if (size == 1) return value;
  if (is_alarmed_) throw Abandoned();
  const Count named = (length << 8U) | static_cast<Count>(step);
  Ballot ballot{.step = named, .inverted_step = ~named, .value = value};
  vote(ballot);
  if (ballot.has_failed == 0 && ballot.step == ~ballot.inverted_step) return ballot.value;
  all_are_alarmed_ = true;
  raise_alarm();
  throw Abandoned();
}

Error Channel::own_failure(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    return error;
  } catch (...) {
    std::array<char, 4096> message{};
    const ExitCode code = describe(thrown, 0, message);
    return {code, message.data()};
  }
}

Error Channel::recover(const std::exception_ptr& thrown) {
  raise_alarm();
  if (!all_are_alarmed_) {
    Ballot ballot{.has_failed = 1};
    vote(ballot, thrown);
  }
  // No rank sends any more, so the count only falls.
  for (Count in_flight = 1; in_flight != 0;) {
    listen();
    in_flight = unreceived_;
    MPI_Request sum = MPI_REQUEST_NULL;
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, &in_flight, 1, MPI_UINT64_T, MPI_SUM, handle, &sum));
    wait_listening({&sum, 1});
  }
  check_mpi(MPI_Wait(&alarm_, MPI_STATUS_IGNORE));
  is_alarmed_ = all_are_alarmed_ = false;
  mailboxes_opened = 0;

  int first = thrown ? rank : size;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, handle));
  if (first == size) {
    return {ExitCode::failure,
            "the ranks are out of step: each must make the same calls in the same order"};
  }
  struct {
    ExitCode code;
    int length;
  } failure{};
  if (rank == first) {
    failure.code = describe(thrown, rank, scratch_);
    failure.length = narrow<int>(std::strlen(scratch_.data()) + 1);
  }
  check_mpi(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first, handle));
  check_mpi(MPI_Bcast(scratch_.data(), failure.length, MPI_BYTE, first, handle));
  return {failure.code, scratch_.data()};
}

}  // namespace rankfold
