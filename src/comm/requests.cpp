#include "comm/channel.hpp"

namespace rankfold {
namespace {

/// Forgets complete requests up to the first that is not, and says whether none is left.
bool test_all(std::vector<MPI_Request>& requests) {
  while (!requests.empty() && is_complete(requests.back())) requests.pop_back();
  return requests.empty();
}

}  // namespace

Requests::~Requests() {
  if (sends_.empty() && receives_.empty()) return;
  // A request that fails is over, but the others still use their buffers. After more errors than
  // requests, MPI itself has failed, and there is nothing left to wait with.
  const std::size_t requests = sends_.size() + receives_.size();
  for (std::size_t errors = 0; errors <= requests; ++errors) {
    try {
      if (errors > 0 || std::uncaught_exceptions() > exceptions_at_start_) channel_->raise_alarm();
      while (!test()) {
        if (channel_->idle()) withdraw_receives();
      }
      return;
    } catch (const std::exception&) {
      continue;
    }
  }
}

void Requests::withdraw_receives() {
  for (MPI_Request& request : receives_) {
    if (request == MPI_REQUEST_NULL) continue;
    // One that has begun to arrive cannot be cancelled, and completes.
    check_mpi(MPI_Cancel(&request));
    MPI_Status status;
    check_mpi(MPI_Wait(&request, &status));
    int was_cancelled = 0;
    check_mpi(MPI_Test_cancelled(&status, &was_cancelled));
    if (was_cancelled != 0) ++channel_->unreceived_;
  }
  receives_.clear();
}

void Requests::send_one(int target, int tag, std::span<const char> bytes, Until until) {
  RANKFOLD_ASSERT(bytes.size() <= Channel::largest_piece);
  if (channel_->is_alarmed_) throw Abandoned();
  const auto start = until == Until::sent ? MPI_Isend : MPI_Issend;
  check_mpi(start(bytes.data(), narrow<int>(bytes.size()), MPI_BYTE, target, tag, channel_->handle,
                  &sends_.emplace_back(MPI_REQUEST_NULL)));
  ++channel_->unreceived_;
}

void Requests::receive_one(int source, int tag, std::span<char> bytes) {
  // Its message may have been discarded, and it would match the next.
  if (channel_->is_alarmed_) throw Abandoned();
  check_mpi(MPI_Irecv(bytes.data(), narrow<int>(bytes.size()), MPI_BYTE, source, tag,
                      channel_->handle, &receives_.emplace_back(MPI_REQUEST_NULL)));
  --channel_->unreceived_;
}

void Requests::send(int target, int tag, std::span<const char> bytes, Until until) {
  in_messages(bytes.size(), channel_->piece_bytes(), [&](Count at, int length) {
    send_one(target, tag, bytes.subspan(at, length), until);
  });
}

void Requests::receive(int source, int tag, std::span<char> bytes) {
  in_messages(bytes.size(), channel_->piece_bytes(),
              [&](Count at, int length) { receive_one(source, tag, bytes.subspan(at, length)); });
}

bool Requests::test() { return test_all(receives_) && test_all(sends_); }

void Requests::wait() {
  while (!test()) {
    if (channel_->idle()) throw Abandoned();
  }
}

}  // namespace rankfold
