#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/bins.hpp"
#include "core/buffer.hpp"

namespace rankfold {

/// Ratings that wait on shelves until they can be given out in order. They are packed, in about
/// the bits that their rows, columns and values need, and spillable. A shelf is written and read
/// from front to back.
class WaitingRatings {
 public:
  explicit WaitingRatings(std::size_t shelves) : shelves_(shelves) {}

  /// Adds ratings with their times, or with none, to the `shelves` whose bins they are in, on all
  /// threads. Those in senders.range(r) come after all of a lower order than first_order + r, and
  /// after the earlier ones of that order.
  void add(std::span<const Entry> entries, std::span<const double> times, const Bins& shelves,
           const Partition& senders, Count first_order);

  [[nodiscard]] Count size(std::size_t shelf) const { return shelves_[shelf].size; }

  /// Ends the adding to a shelf.
  void put_in_order(std::size_t shelf);

  /// Copies the ratings at some places of that order, and `with_times` their times, on all threads.
  void read(std::size_t shelf, Range places, bool with_times, Buffer<Entry>& entries,
            Buffer<double>& times) const;

  /// Gives a shelf's memory or disk back to the system.
  void clear(std::size_t shelf) { shelves_[shelf] = {}; }

 private:
  /// Ratings that follow each other both on a shelf and in order.
  struct Run {
    Count order;
    Count begin;         ///< On the shelf.
    Count end_in_order;  ///< Its size, until the shelf is put in order.
  };

  /// Each of a block's numbers of one kind is `least`, plus `width` bits that are shifted left.
  struct Field {
    std::uint32_t least = 0;
    std::uint8_t shift = 0;
    std::uint8_t width = 0;
  };

  /// Ratings that are packed together, field after field.
  struct Block {
    static constexpr Count longest = 4096;

    Range places;  ///< On the shelf.
    std::uint8_t* bytes = nullptr;
    std::array<Field, 5> fields{};  ///< The row, the column, the value, and the halves of the time.

    /// Returns how many bytes it took.
    Count pack(std::span<const Entry> entries, std::span<const double> times,
               const std::uint32_t* order);
    void unpack(Range some, Entry* entries, double* times) const;
  };

  struct Shelf {
    std::vector<Buffer<std::uint8_t>> slabs;
    std::span<std::uint8_t> unused;  ///< Of the last slab.
    Count bytes = 0;
    std::vector<Block> blocks;
    std::vector<Run> runs;
    Count size = 0;

    std::uint8_t* take(Count wanted);
    void note_runs(std::span<const std::uint32_t> arrivals, const Partition& senders,
                   Count first_order);
    void read(Range places, Entry* entries, double* times) const;
  };

  std::vector<Shelf> shelves_;
  Buffer<std::uint8_t> packed_;  ///< Some blocks, until their sizes are known.
};

}  // namespace rankfold
