#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/exact_sum.hpp"
#include "core/partition.hpp"
#include "core/types.hpp"

namespace rankfold {

/// Messages under way. Their buffers must live until wait() returns.
class Transfer {
 public:
  Transfer();
  Transfer(Transfer&&) noexcept;
  Transfer& operator=(Transfer&&) noexcept;
  ~Transfer();

  /// Lets MPI move data without blocking. Only the main thread may call it.
  void progress();
  void wait();

 private:
  friend class Communicator;
  struct Requests;
  std::unique_ptr<Requests> requests_;
};

/// The ranks of a job. Every member that moves data is collective unless it says otherwise.
///
/// Sizes are 64-bit: anything larger than the message cap travels in several messages. There is no
/// floating-point sum, because its value would depend on the number of ranks; use ExactSum.
class Communicator {
 public:
  struct State;
  explicit Communicator(std::shared_ptr<State> state);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }

  /// This rank's even share of [0, count). Not collective.
  [[nodiscard]] Range share_of(Count count) const { return Range{0, count}.share(rank_, size_); }

  /// The ranks that share this rank's memory. Not collective.
  [[nodiscard]] Communicator node() const;

  /// The most bytes in one message or one HDF5 transfer: 1 GiB, or RANKFOLD_MESSAGE_CAP.
  [[nodiscard]] Count message_cap() const;

  /// The bytes that this rank has received from others in exchanges and gathers.
  [[nodiscard]] Count bytes_received() const;

  /// Runs local work that may throw Error. If it does on any rank, every rank throws the Error of
  /// the lowest such rank.
  void agree(const std::function<void()>& work) const;

  /// Like agree(), with work that only rank 0 does.
  void on_root(const std::function<void()>& work) const;

  /// Runs `work` on rank 0 and gives every rank its result, or its Error.
  std::string from_root(const std::function<std::string()>& work) const;

  void broadcast(std::string& text, int root = 0) const;

  [[nodiscard]] bool any(bool value) const { return max(Count{value}) != 0; }
  [[nodiscard]] Count sum(Count value) const;  ///< Modulo 2^64.
  [[nodiscard]] Count max(Count value) const;
  [[nodiscard]] Count min(Count value) const { return ~max(~value); }
  [[nodiscard]] double max(double value) const;
  [[nodiscard]] double min(double value) const { return -max(-value); }
  [[nodiscard]] double sum(ExactSum value) const;
  [[nodiscard]] std::vector<double> sum(std::vector<ExactSum> values) const;
  void sum_in_place(std::span<Count> values) const;

  /// The partition in which each rank owns the `count` that it passes.
  [[nodiscard]] Partition partition_of(Count count) const;

  /// Puts each rank's rows, of `row_bytes` each, at their place in `all` on every rank.
  void all_gather(const void* mine, void* all, const Partition& rows, std::size_t row_bytes) const;

  /// Every rank's values, joined in rank order.
  template <class T>
  [[nodiscard]] std::vector<T> all_gather(std::span<const T> mine) const {
    static_assert(std::is_trivially_copyable_v<T>);
    const Partition parts = partition_of(mine.size());
    std::vector<T> all(parts.total());
    all_gather(mine.data(), all.data(), parts, sizeof(T));
    return all;
  }

  /// Given how much this rank has for each rank, how much each rank has for this one.
  [[nodiscard]] Partition incoming(const Partition& outgoing) const;

  /// Starts sending rows outgoing.range(r) of `send` to each rank r, and receiving rows
  /// incoming.range(r) of `receive` from it.
  [[nodiscard]] Transfer start_exchange(const void* send, const Partition& outgoing, void* receive,
                                        const Partition& incoming, std::size_t row_bytes) const;

  /// Passes the chunks that each rank's `next` returns, up to its first empty one, to `consume` on
  /// rank 0, rank after rank. Neither function may throw.
  void funnel(const std::function<std::string()>& next,
              const std::function<void(std::string_view)>& consume) const;

  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace rankfold
