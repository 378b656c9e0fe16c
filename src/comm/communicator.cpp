#include "comm/communicator.hpp"

#include <cstdlib>
#include <cstring>
#include <optional>

#include "comm/native.hpp"
#include "core/error.hpp"
#include "core/units.hpp"

namespace rankfold {

struct Communicator::State {
  MPI_Comm handle;
  MPI_Comm node;
  Count message_cap;
  Count bytes_received = 0;
};

struct Transfer::Requests : std::vector<MPI_Request> {};

namespace {

constexpr int exchange_tag = 1;
constexpr int funnel_tag = 2;

Count configured_message_cap() {
  constexpr Count largest = Count{1} << 30U;
  const char* text = std::getenv("RANKFOLD_MESSAGE_CAP");
  return std::clamp(parse_size(text != nullptr ? text : "").value_or(largest), Count{1}, largest);
}

/// Calls message(offset, length) for each piece of `range`, with lengths that fit an int.
template <class Message>
void in_messages(Range range, Count cap, Message message) {
  for (Count at = range.begin; at < range.end; at += cap) {
    message(at, static_cast<int>(std::min(cap, range.end - at)));
  }
}

Range bytes_of(Range rows, std::size_t row_bytes) {
  return {rows.begin * row_bytes, rows.end * row_bytes};
}

void broadcast_bytes(const Communicator::State& state, char* data, Range bytes, int root) {
  in_messages(bytes, state.message_cap, [&](Count at, int length) {
    MPI_Bcast(data + at, length, MPI_BYTE, root, state.handle);
  });
}

/// Adds 64-bit words modulo 2^64, which serves signed words too.
void sum_words(const Communicator::State& state, void* words, Count count) {
  in_messages({0, count}, divide_up(state.message_cap, sizeof(Count)), [&](Count at, int length) {
    MPI_Allreduce(MPI_IN_PLACE, static_cast<Count*>(words) + at, length, MPI_UINT64_T, MPI_SUM,
                  state.handle);
  });
}

}  // namespace

Transfer::Transfer() : requests_(std::make_unique<Requests>()) {}
Transfer::Transfer(Transfer&&) noexcept = default;
Transfer& Transfer::operator=(Transfer&&) noexcept = default;
Transfer::~Transfer() = default;

void Transfer::progress() {
  if (requests_->empty()) return;
  int done = 0;
  MPI_Testall(static_cast<int>(requests_->size()), requests_->data(), &done, MPI_STATUSES_IGNORE);
  if (done != 0) requests_->clear();
}

void Transfer::wait() {
  MPI_Waitall(static_cast<int>(requests_->size()), requests_->data(), MPI_STATUSES_IGNORE);
  requests_->clear();
}

MPI_Comm native_handle(const Communicator& comm) { return comm.state().handle; }

void with_communicator(MPI_Comm comm, const std::function<void(const Communicator&)>& work) {
  const auto state = std::make_shared<Communicator::State>();
  MPI_Comm_dup(comm, &state->handle);
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &state->node);
  const Communicator communicator(state);
  state->message_cap = communicator.min(configured_message_cap());
  work(communicator);
  // Freeing is collective, so it is skipped when an exception passes.
  MPI_Comm_free(&state->node);
  MPI_Comm_free(&state->handle);
}

Communicator::Communicator(std::shared_ptr<State> state) : state_(std::move(state)) {
  MPI_Comm_rank(state_->handle, &rank_);
  MPI_Comm_size(state_->handle, &size_);
}

Communicator Communicator::node() const {
  return Communicator(std::make_shared<State>(State{state_->node, state_->node, message_cap()}));
}

Count Communicator::message_cap() const { return state_->message_cap; }

Count Communicator::bytes_received() const { return state_->bytes_received; }

void Communicator::agree(const std::function<void()>& work) const {
  std::string message;
  auto code = ExitCode::done;
  try {
    work();
  } catch (const Error& error) {
    message = error.what();
    code = error.code();
  }
  const auto first =
      static_cast<int>(min(static_cast<Count>(code == ExitCode::done ? size_ : rank_)));
  if (first == size_) return;
  broadcast(message, first);
  MPI_Bcast(&code, sizeof code, MPI_BYTE, first, state_->handle);
  throw Error(code, message);
}

void Communicator::on_root(const std::function<void()>& work) const {
  agree([&] {
    if (is_root()) work();
  });
}

std::string Communicator::from_root(const std::function<std::string()>& work) const {
  std::string result;
  on_root([&] { result = work(); });
  broadcast(result);
  return result;
}

void Communicator::broadcast(std::string& text, int root) const {
  Count length = text.size();
  MPI_Bcast(&length, 1, MPI_UINT64_T, root, state_->handle);
  text.resize(length);
  broadcast_bytes(*state_, text.data(), {0, length}, root);
}

Count Communicator::sum(Count value) const {
  sum_words(*state_, &value, 1);
  return value;
}

Count Communicator::max(Count value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_MAX, state_->handle);
  return value;
}

double Communicator::max(double value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, state_->handle);
  return value;
}

double Communicator::sum(ExactSum value) const { return sum(std::vector{value}).front(); }

std::vector<double> Communicator::sum(std::vector<ExactSum> values) const {
  for (ExactSum& value : values) value.carry();
  sum_words(*state_, values.data(), std::span(values).size_bytes() / sizeof(Count));
  std::vector<double> sums(values.size());
  std::ranges::transform(values, sums.begin(), &ExactSum::value);
  return sums;
}

void Communicator::sum_in_place(std::span<Count> values) const {
  sum_words(*state_, values.data(), values.size());
}

Partition Communicator::partition_of(Count count) const {
  std::vector<Count> sizes(size_);
  MPI_Allgather(&count, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, state_->handle);
  return Partition::of_sizes(sizes);
}

void Communicator::all_gather(const void* mine, void* all, const Partition& rows,
                              std::size_t row_bytes) const {
  char* bytes = static_cast<char*>(all);
  const Range own = bytes_of(rows.range(rank_), row_bytes);
  const Count total = rows.total() * row_bytes;
  if (total == 0) return;
  state_->bytes_received += total - own.size();
  std::copy_n(static_cast<const char*>(mine), own.size(), bytes + own.begin);
  // Each round gathers one window of the result, so that counts and displacements fit an int.
  std::vector<int> counts(size_);
  std::vector<int> displacements(size_);
  in_messages({0, total}, message_cap(), [&](Count at, int length) {
    for (int rank = 0; rank < size_; ++rank) {
      const Range part = Range{at, at + length}.within(bytes_of(rows.range(rank), row_bytes));
      counts[rank] = static_cast<int>(part.size());
      displacements[rank] = static_cast<int>(part.begin - at);
    }
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, bytes + at, counts.data(), displacements.data(),
                   MPI_BYTE, state_->handle);
  });
}

Partition Communicator::incoming(const Partition& outgoing) const {
  std::vector<Count> sizes(size_);
  for (int rank = 0; rank < size_; ++rank) sizes[rank] = outgoing.range(rank).size();
  MPI_Alltoall(MPI_IN_PLACE, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, state_->handle);
  return Partition::of_sizes(sizes);
}

Transfer Communicator::start_exchange(const void* send, const Partition& outgoing, void* receive,
                                      const Partition& incoming, std::size_t row_bytes) const {
  const char* from = static_cast<const char*>(send);
  char* to = static_cast<char*>(receive);
  Transfer transfer;
  auto& requests = *transfer.requests_;
  for (int step = 1; step < size_; ++step) {
    const int source = (rank_ + size_ - step) % size_;
    const Range arriving = bytes_of(incoming.range(source), row_bytes);
    state_->bytes_received += arriving.size();
    in_messages(arriving, message_cap(), [&](Count at, int length) {
      MPI_Irecv(to + at, length, MPI_BYTE, source, exchange_tag, state_->handle,
                &requests.emplace_back());
    });
    const int target = (rank_ + step) % size_;
    in_messages(bytes_of(outgoing.range(target), row_bytes), message_cap(),
                [&](Count at, int length) {
                  MPI_Isend(from + at, length, MPI_BYTE, target, exchange_tag, state_->handle,
                            &requests.emplace_back());
                });
  }
  const Range kept = bytes_of(outgoing.range(rank_), row_bytes);
  std::copy_n(from + kept.begin, kept.size(), to + incoming.range(rank_).begin * row_bytes);
  return transfer;
}

void Communicator::funnel(const std::function<std::string()>& next,
                          const std::function<void(std::string_view)>& consume) const {
  for (std::string chunk = next(); !chunk.empty(); chunk = next()) {
    if (is_root()) {
      consume(chunk);
      continue;
    }
    // A synchronous send, so that early ranks' output cannot pile up in rank 0's memory.
    in_messages({0, chunk.size()}, message_cap(), [&](Count at, int length) {
      MPI_Ssend(chunk.data() + at, length, MPI_BYTE, 0, funnel_tag, state_->handle);
    });
  }
  if (!is_root()) {
    MPI_Ssend(nullptr, 0, MPI_BYTE, 0, funnel_tag, state_->handle);
    return;
  }
  std::string chunk;
  for (int source = 1; source < size_;) {
    MPI_Status status;
    int length = 0;
    MPI_Probe(source, funnel_tag, state_->handle, &status);
    MPI_Get_count(&status, MPI_BYTE, &length);
    chunk.resize(length);
    MPI_Recv(chunk.data(), length, MPI_BYTE, source, funnel_tag, state_->handle, MPI_STATUS_IGNORE);
    if (length == 0) {
      ++source;
    } else {
      consume(chunk);
    }
  }
}

}  // namespace rankfold
