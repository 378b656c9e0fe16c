#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/assert.hpp"
#include "core/exact_sum.hpp"
#include "core/partition.hpp"
#include "core/types.hpp"

namespace rankfold {

class Channel;
class Communicator;
class Requests;

/// Messages under way between ranks that expect them of each other. Those from one rank to another
/// match in the order in which both start them. Only the main thread may use it.
///
/// Its destructor waits until MPI has let go of their buffers, also while an exception unwinds, so
/// declare it after them.
class Transfer {
 public:
  explicit Transfer(const Communicator& comm);
  Transfer(Transfer&&) noexcept;
  ~Transfer();

  /// These start a message to or from another rank, unless it has no bytes.
  void send(int rank, const void* from, Count bytes);
  void receive(int rank, void* to, Count bytes);

  /// Lets MPI move data without blocking, and says whether all has arrived and left.
  bool progress();
  void wait();

 private:
  Channel* channel_;
  std::unique_ptr<Requests> requests_;
};

/// The ranks of a job. Every member that moves data is collective unless it says otherwise.
///
/// Sizes are 64-bit: anything larger than the message cap travels in several messages. There is no
/// floating-point sum, because its value would depend on the number of ranks; use ExactSum.
///
/// Copies share one private MPI communicator (see native.hpp). The last copy frees it, and may
/// outlive MPI_Finalize. Only one thread at a time may use it, unless it has a single rank: that
/// never calls MPI, and serves any number of threads.
class Communicator {
 public:
  /// The ranks that share a rank's memory.
  class Node {
   public:
    explicit Node(int size) : size_(size) {}
    [[nodiscard]] int size() const { return size_; }

   private:
    int size_;
  };

  explicit Communicator(std::shared_ptr<Channel> channel);

  /// This rank by itself, for work that the others take no part in. It has no MPI handle.
  static const Communicator& alone();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }

  /// This rank's even share of [0, count). Not collective.
  [[nodiscard]] Range share_of(Count count) const { return Range{0, count}.share(rank_, size_); }

  /// Not collective.
  [[nodiscard]] Node node() const;

  /// The runs of consecutive ranks that are on one node. These are the nodes themselves, unless the
  /// launcher has dealt out the ranks in turns.
  [[nodiscard]] Partition nodes() const;

  /// The most bytes in one message: 1 GiB, or RANKFOLD_MESSAGE_CAP.
  [[nodiscard]] Count message_cap() const;

  /// The bytes that this rank has received from others in exchanges, gathers and letters, and as
  /// the results of max_in_place() and sum_before_in_place().
  [[nodiscard]] Count bytes_received() const;

  /// For bytes that reach other ranks through shared memory. Not collective.
  void count_as_received(Count bytes) const;

  /// Runs collective `work` and returns its result. If any rank throws anything, anywhere in it,
  /// the others unwind too, and every rank throws the same Error: that of the lowest rank that
  /// failed. The communicator stays usable. Every call into the library runs in one.
  ///
  /// Scopes may nest, but no Transfer or Mailbox may be open when one begins. Inside, catch only an
  /// Error that all ranks throw, as from agree(), and never swallow `...`.
  template <class Work>
  auto guarded(Work&& work) const {
    using Result = std::invoke_result_t<Work&>;
    // A std::function of a reference allocates nothing, so nothing fails outside the scope.
    if constexpr (std::is_void_v<Result>) {
      run_guarded(std::ref(work));
    } else {
      std::optional<Result> result;
      guarded([&] { result.emplace(work()); });
      return std::move(result).value();  // NOLINT(bugprone-unchecked-optional-access)
    }
  }

  /// Runs local work that may throw Error. If it does on any rank, every rank throws the Error of
  /// the lowest such rank, here, where they can catch it and go on together. Either all ranks start
  /// `work` or none does.
  void agree(const std::function<void()>& work) const;

  /// Like agree(), with work that only rank 0 does.
  void on_root(const std::function<void()>& work) const;

  /// Runs `work` on rank 0 and gives every rank its result, or its Error.
  std::string from_root(const std::function<std::string()>& work) const;

  void broadcast(std::string& text, int root = 0) const;

  /// Whether all ranks pass the same value. For RANKFOLD_ASSERT(comm.all_have(k)), which costs
  /// nothing where assertions are off.
  [[nodiscard]] bool all_have(Count value) const;

  [[nodiscard]] bool any(bool value) const { return max(Count{value}) != 0; }
  [[nodiscard]] Count sum(Count value) const;  ///< Modulo 2^64.
  [[nodiscard]] Count max(Count value) const;
  [[nodiscard]] Count min(Count value) const { return ~max(~value); }
  [[nodiscard]] double max(double value) const;
  [[nodiscard]] double min(double value) const { return -max(-value); }
  [[nodiscard]] double sum(ExactSum value) const;
  [[nodiscard]] std::vector<double> sum(std::vector<ExactSum> values) const;
  void sum_in_place(std::span<Count> values) const;
  void max_in_place(std::span<Count> values) const;

  /// Replaces each value by its sum over the lower ranks, which is zero on rank 0.
  void sum_before_in_place(std::span<Count> values) const;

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

  /// The value of each rank on this rank's node. Collective over all ranks.
  template <class T>
  [[nodiscard]] std::vector<T> gather_on_node(const T& mine) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(node().size());
    gather_on_node(&mine, all.data(), sizeof(T));
    return all;
  }

  /// Given how much this rank has for each rank, how much each rank has for this one.
  [[nodiscard]] Partition incoming(const Partition& outgoing) const;

  /// Starts sending rows outgoing.range(r) of `send` to each rank r, and receiving rows
  /// incoming.range(r) of `receive` from it.
  [[nodiscard]] Transfer start_exchange(const void* send, const Partition& outgoing, void* receive,
                                        const Partition& incoming, std::size_t row_bytes) const;

  /// Passes the chunks that each rank's `next` returns, up to its first empty one, to `consume` on
  /// rank 0, rank after rank.
  void funnel(const std::function<std::string()>& next,
              const std::function<void(std::string_view)>& consume) const;

  [[nodiscard]] const std::shared_ptr<Channel>& channel() const { return channel_; }

 private:
  void run_guarded(const std::function<void()>& work) const;
  void gather_on_node(const void* mine, void* all, std::size_t bytes) const;

  std::shared_ptr<Channel> channel_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace rankfold
