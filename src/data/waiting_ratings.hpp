#pragma once

#include <vector>

#include "core/buffer.hpp"
#include "core/types.hpp"

namespace rankfold {

/// Ratings by ticket, on the shelf where their user waits, until they can be given out in input
/// order.
class WaitingRatings {
 public:
  /// What is added from now on comes after every run of a lower order, and earlier ones of this.
  void begin_run(std::uint32_t order);

  void add(const Entry& entry) {
    if (size_ % slab_entries == 0) next_ = slabs_.emplace_back(slab_entries).data();
    *next_++ = entry;
    ++size_;
  }

  /// Either all ratings come with a time or none does.
  void add(const Entry& entry, double time) {
    if (size_ % slab_entries == 0) time_slabs_.emplace_back(slab_entries);
    time_slabs_.back()[size_ % slab_entries] = time;
    add(entry);
  }

  [[nodiscard]] Count size() const { return size_; }

  /// Ends the adding.
  void put_in_order();

  /// Replaces `entries` and `times` by those of the next `count` ratings.
  void take(Count count, std::vector<Entry>& entries, std::vector<double>& times);

 private:
  /// A whole number of huge pages, which go back to the system when the slab is freed.
  static constexpr std::size_t slab_entries = std::size_t{1} << 19U;

  struct Run {
    Count begin;
    std::uint32_t size;
    std::uint32_t order;
  };

  void end_run();

  std::vector<Buffer<Entry>> slabs_;
  std::vector<Buffer<double>> time_slabs_;
  std::vector<Run> runs_;
  std::size_t next_run_ = 0;
  Entry* next_ = nullptr;
  Count size_ = 0;
};

}  // namespace rankfold
