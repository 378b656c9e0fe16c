#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "core/partition.hpp"
#include "data/building/waiting_ids.hpp"
#include "data/rating_times.hpp"

namespace rankfold {

/// Ratings by ticket, each on the shelf where its user waits, until they can be given out in input
/// order. A shelf's memory goes back to the system before the next is given out.
class WaitingRatings {
 public:
  /// Adds ratings with their times, or with none, on all threads. Those in senders.range(r) come
  /// after all of a lower order than first_order + r, and after the earlier ones of that order.
  void add(std::span<const Entry> entries, std::span<const double> times, const Partition& senders,
           Count first_order);

  /// That of all times so far.
  [[nodiscard]] const TimeGrid& grid() const { return grid_; }

  /// Ends the adding to a shelf, and returns its number of ratings.
  Count put_in_order(std::size_t shelf);

  /// Copies the ratings at some places of that order, and their times unless `times` is null.
  /// Threads may call it at once.
  void read(std::size_t shelf, Range places, Entry* entries, double* times) const;

  void clear(std::size_t shelf) { shelves_[shelf] = {}; }

 private:
  /// A whole number of huge pages, which go back to the system when the slab is freed.
  static constexpr std::size_t slab_entries = std::size_t{1} << 19U;

  /// The ratings that one rank sent to a shelf in one call of add().
  struct Run {
    Count order;
    Count begin;               ///< On the shelf.
    Count end_in_order;        ///< Its size, until the shelf is put in order.
    std::uint32_t call;        ///< Of add(),
    std::uint32_t first_time;  ///< and where the run starts among that call's times.
  };

  struct Shelf {
    std::vector<Buffer<Entry>> slabs;
    std::vector<Run> runs;
    Count size = 0;
  };

  /// Gives each shelf the slabs for its size.
  void make_room();

  std::array<Shelf, WaitingIds::shelf_count> shelves_;
  std::vector<RatingTimes> times_;  ///< Of each call of add(), shelf after shelf.
  TimeGrid grid_;
};

}  // namespace rankfold
