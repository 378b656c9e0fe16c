#include "comm/communicator.hpp"

#include <bit>
#include <optional>

#include "comm/channel.hpp"
#include "comm/native.hpp"
#include "comm/session.hpp"
#include "core/parallel.hpp"

namespace rankfold {
namespace {

Range bytes_of(Range rows, std::size_t row_bytes) {
  return {rows.begin * row_bytes, rows.end * row_bytes};
}

template <class Reduce>
void in_word_messages(Channel& channel, Step step, Count count, Reduce reduce) {
  if (channel.size == 1) return;
  channel.gate(step, count);
  in_messages(count, divide_up(channel.message_cap, sizeof(Count)), reduce);
}

/// Reduces 64-bit words. Their sum is modulo 2^64, which serves signed words too.
void reduce_words(Channel& channel, Step step, void* words, Count count, MPI_Op operation) {
  in_word_messages(channel, step, count, [&](Count at, int length) {
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, static_cast<Count*>(words) + at, length, MPI_UINT64_T,
                            operation, channel.handle));
  });
}

/// The second half of agree().
void share_error(const Communicator& comm, const std::function<void()>& work) {
  std::optional<Error> error;
  try {
    work();
  } catch (const Error& thrown) {
    error = thrown;
  }
  const Count from_end =
      comm.channel()->gate(Step::end_local_work, 0, error ? comm.size() - comm.rank() : 0);
  if (from_end == 0) return;
  const int first = comm.size() - narrow<int>(from_end);
  std::string message = error ? error->what() : "";
  comm.broadcast(message, first);
  const Count code =
      comm.max(error && comm.rank() == first ? static_cast<Count>(error->code()) : 0);
  throw Error(static_cast<ExitCode>(code), message);
}

}  // namespace

Transfer::Transfer(const Communicator& comm)
    : channel_(comm.channel().get()), requests_(std::make_unique<Requests>(comm.channel())) {}
Transfer::Transfer(Transfer&&) noexcept = default;
Transfer::~Transfer() = default;

void Transfer::send(int rank, const void* from, Count bytes) {
  requests_->send(rank, exchange_tag, {static_cast<const char*>(from), bytes});
}

void Transfer::receive(int rank, void* to, Count bytes) {
  channel_->bytes_received += bytes;
  requests_->receive(rank, exchange_tag, {static_cast<char*>(to), bytes});
}

bool Transfer::progress() { return requests_->test(); }

void Transfer::wait() { requests_->wait(); }

MPI_Comm native_handle(const Communicator& comm) { return comm.channel()->handle; }

bool have_same_ranks(const Communicator& one, const Communicator& other) {
  if (one.size() == 1 || other.size() == 1) return one.size() == other.size();
  int likeness = MPI_UNEQUAL;
  check_mpi(MPI_Comm_compare(native_handle(one), native_handle(other), &likeness));
  return likeness == MPI_IDENT || likeness == MPI_CONGRUENT;
}

Communicator duplicate(MPI_Comm comm) {
  try {
    return Communicator(Channel::duplicate(comm));
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& error) {
    fail("{}", error.what());
  }
}

Communicator::Communicator(std::shared_ptr<Channel> channel)
    : channel_(std::move(channel)), rank_(channel_->rank), size_(channel_->size) {}

const Communicator& Communicator::alone() {
  static const Communicator one(std::make_shared<Channel>());
  return one;
}

Communicator::Node Communicator::node() const { return Node(channel_->node_size); }

Partition Communicator::nodes() const {
  if (channel_->node_size == size_) return Partition({0, Count(size_)});
  const bool begins_run = std::ranges::count(gather_on_node(rank_), rank_ - 1) == 0;
  std::vector<Count> bounds = all_gather<Count>(std::vector<Count>(begins_run ? 1 : 0, rank_));
  bounds.push_back(size_);
  return Partition(std::move(bounds));
}

void Communicator::count_as_received(Count bytes) const { channel_->bytes_received += bytes; }

Count Communicator::message_cap() const { return channel_->message_cap; }

Count Communicator::bytes_received() const { return channel_->bytes_received; }

void Communicator::run_guarded(const std::function<void()>& work) const {
  if (size_ == 1) {
    try {
      return work();
    } catch (...) {
      throw Channel::own_failure(std::current_exception());
    }
  }
  // A failure from before this point belongs to the enclosing scope, if there is one.
  if (channel_->guarded_depth > 0) channel_->gate(Step::begin_guarded);
  std::exception_ptr thrown;
  bool has_failed = true;
  ++channel_->guarded_depth;
  try {
    work();
    channel_->gate(Step::end_guarded);
    has_failed = false;
  } catch (const Abandoned&) {
    thrown = nullptr;
  } catch (...) {
    thrown = std::current_exception();
  }
  --channel_->guarded_depth;
  if (has_failed) throw channel_->recover(thrown);
}

void Communicator::agree(const std::function<void()>& work) const {
  channel_->gate(Step::begin_local_work);
  share_error(*this, work);
}

void Communicator::on_root(const std::function<void()>& work) const {
  share_error(*this, [&] {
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
  RANKFOLD_ASSERT(0 <= root && root < size_);
  if (size_ == 1) return;
  text.resize(channel_->gate(Step::text_length, root, rank_ == root ? text.size() : 0));
  channel_->gate(Step::broadcast);
  in_messages(text.size(), message_cap(), [&](Count at, int length) {
    check_mpi(MPI_Bcast(text.data() + at, length, MPI_BYTE, root, channel_->handle));
  });
}

bool Communicator::all_have(Count value) const {
  const Count most = max(value);
  return min(value) == most;
}

Count Communicator::sum(Count value) const {
  sum_in_place({&value, 1});
  return value;
}

Count Communicator::max(Count value) const { return channel_->gate(Step::max, 0, value); }

double Communicator::max(double value) const {
  // The gate itself takes the maximum, of words that are ordered as the numbers are.
  constexpr Count sign = Count{1} << 63U;
  const auto bits = std::bit_cast<Count>(value);
  const Count most = channel_->gate(Step::max_double, 0, bits < sign ? bits + sign : ~bits);
  return std::bit_cast<double>(most >= sign ? most - sign : ~most);
}

double Communicator::sum(ExactSum value) const { return sum(std::vector{value}).front(); }

std::vector<double> Communicator::sum(std::vector<ExactSum> values) const {
  for (ExactSum& value : values) value.carry();
  reduce_words(*channel_, Step::sum, values.data(), std::span(values).size_bytes() / sizeof(Count),
               MPI_SUM);
  std::vector<double> sums(values.size());
  std::ranges::transform(values, sums.begin(), &ExactSum::value);
  return sums;
}

void Communicator::sum_in_place(std::span<Count> values) const {
  reduce_words(*channel_, Step::sum, values.data(), values.size(), MPI_SUM);
}

void Communicator::max_in_place(std::span<Count> values) const {
  reduce_words(*channel_, Step::max_array, values.data(), values.size(), MPI_MAX);
  if (size_ > 1) channel_->bytes_received += values.size_bytes();
}

void Communicator::sum_before_in_place(std::span<Count> values) const {
  in_word_messages(*channel_, Step::sum_before, values.size(), [&](Count at, int length) {
    check_mpi(
        MPI_Exscan(MPI_IN_PLACE, &values[at], length, MPI_UINT64_T, MPI_SUM, channel_->handle));
  });
  if (is_root()) {
    std::ranges::fill(values, 0);
  } else {
    channel_->bytes_received += values.size_bytes();
  }
}

Partition Communicator::partition_of(Count count) const {
  if (size_ == 1) return Partition({0, count});
  std::vector<Count> sizes(size_);
  channel_->gate(Step::partition);
  check_mpi(
      MPI_Allgather(&count, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, channel_->handle));
  return Partition::of_sizes(sizes);
}

void Communicator::all_gather(const void* mine, void* all, const Partition& rows,
                              std::size_t row_bytes) const {
  RANKFOLD_ASSERT(rows.ranks() == size_);
  char* bytes = static_cast<char*>(all);
  const Range own = bytes_of(rows.range(rank_), row_bytes);
  const Count total = rows.total() * row_bytes;
  if (total == 0) return;
  std::copy_n(static_cast<const char*>(mine), own.size(), bytes + own.begin);
  if (size_ == 1) return;
  channel_->bytes_received += total - own.size();
  // Each round gathers one window of the result, so that counts and displacements fit an int.
  std::vector<int> counts(size_);
  std::vector<int> displacements(size_);
  channel_->gate(Step::gather, total);
  in_messages(total, message_cap(), [&](Count at, int length) {
    for (int rank = 0; rank < size_; ++rank) {
      const Range part = Range{at, at + length}.within(bytes_of(rows.range(rank), row_bytes));
      counts[rank] = narrow<int>(part.size());
      displacements[rank] = narrow<int>(part.begin - at);
    }
    check_mpi(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, bytes + at, counts.data(),
                             displacements.data(), MPI_BYTE, channel_->handle));
  });
}

void Communicator::gather_on_node(const void* mine, void* all, std::size_t bytes) const {
  std::copy_n(static_cast<const char*>(mine), bytes, static_cast<char*>(all));
  if (size_ == 1) return;
  channel_->gate(Step::gather_on_node, bytes);
  const int length = narrow<int>(bytes);
  check_mpi(MPI_Allgather(mine, length, MPI_BYTE, all, length, MPI_BYTE, channel_->node));
}

Partition Communicator::incoming(const Partition& outgoing) const {
  RANKFOLD_ASSERT(outgoing.ranks() == size_);
  if (size_ == 1) return Partition({0, outgoing.range(0).size()});
  std::vector<Count> sizes(size_);
  for (int rank = 0; rank < size_; ++rank) sizes[rank] = outgoing.range(rank).size();
  channel_->gate(Step::incoming);
  check_mpi(
      MPI_Alltoall(MPI_IN_PLACE, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, channel_->handle));
  return Partition::of_sizes(sizes);
}

Transfer Communicator::start_exchange(const void* send, const Partition& outgoing, void* receive,
                                      const Partition& incoming, std::size_t row_bytes) const {
  RANKFOLD_ASSERT(outgoing.ranks() == size_ && incoming.ranks() == size_);
  RANKFOLD_ASSERT(outgoing.range(rank_).size() <= incoming.range(rank_).size());
  const char* from = static_cast<const char*>(send);
  char* to = static_cast<char*>(receive);
  Transfer transfer(*this);
  for (int step = 1; step < size_; ++step) {
    const int source = (rank_ + size_ - step) % size_;
    const Range arriving = bytes_of(incoming.range(source), row_bytes);
    transfer.receive(source, to + arriving.begin, arriving.size());
    const int target = (rank_ + step) % size_;
    const Range leaving = bytes_of(outgoing.range(target), row_bytes);
    transfer.send(target, from + leaving.begin, leaving.size());
  }
  const Range kept = bytes_of(outgoing.range(rank_), row_bytes);
  to += incoming.range(rank_).begin * row_bytes;
  parallel_chunks(kept.size(), Count{1} << 17U, [&](Range some, int) {
    std::copy_n(from + kept.begin + some.begin, some.size(), to + some.begin);
  });
  return transfer;
}

void Communicator::funnel(const std::function<std::string()>& next,
                          const std::function<void(std::string_view)>& consume) const {
  std::string chunk;
  Requests requests(channel_);
  for (chunk = next(); !chunk.empty(); chunk = next()) {
    if (is_root()) {
      consume(chunk);
      continue;
    }
    // Waiting until it is received keeps early ranks' output from piling up in rank 0's memory.
    requests.send(0, funnel_tag, chunk, Requests::Until::received);
    requests.wait();
  }
  if (!is_root()) {
    requests.send_one(0, funnel_tag, {}, Requests::Until::received);
    requests.wait();
    return;
  }
  for (int source = 1; source < size_;) {
    MPI_Status status;
    channel_->await(source, funnel_tag, status);
    const Count length = length_of(status);
    chunk.resize(length);
    requests.receive_one(source, funnel_tag, chunk);
    requests.wait();
    if (length == 0) {
      ++source;
    } else {
      consume(chunk);
    }
  }
}

}  // namespace rankfold
