#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "data/packing/bit_array.hpp"

namespace rankfold {

/// The columns of a run of ratings: a plain array, or packed as gaps, which takes 9 to 14 bits
/// each. All of a job's ratings are packed, and what is picked out of them is plain.
///
/// A Reader serves both. Taking packed columns as an array unpacks them all for good, which suits
/// only small matrices.
class RatingColumns {
 public:
  RatingColumns() = default;
  RatingColumns(Buffer<RowNumber> plain) : plain_(std::move(plain)) {}

  /// `size` columns, packed on all threads.
  RatingColumns(Count size, const NumberSource& source) { append({0, size}, source); }

  /// Packs more columns, on all threads. The earlier ones are packed too.
  void append(std::span<const RowNumber> columns);
  void append(Range places, const NumberSource& source);

  void pack();
  void spill() const;

  [[nodiscard]] Count size() const {
    return is_plain() ? plain_.size() : pieces_.back().places.end;
  }

  /// Unpacks a few columns at a time, for one thread.
  class Reader {
   public:
    static constexpr Count lookahead = 64;

    explicit Reader(const RatingColumns& columns) : columns_(&columns) {}

    /// The `wanted` columns, until the next call. Up to position `end`, they run on far enough for
    /// prefetching, and later calls find more of them ready.
    std::span<const RowNumber> from(Range wanted, Count end) {
      if (wanted.begin < ready_.begin || std::min(wanted.end + lookahead, end) > ready_.end)
        refill(
            {wanted.begin, std::min(std::max(wanted.end + lookahead, wanted.begin + batch), end)});
      return {first_ + (wanted.begin - ready_.begin), std::min(ready_.end, end) - wanted.begin};
    }

    std::span<const RowNumber> operator()(Range wanted) { return from(wanted, wanted.end); }

   private:
    static constexpr Count batch = 4096;

    void refill(Range places);

    const RatingColumns* columns_;
    Buffer<RowNumber> room_;
    Range ready_;
    const RowNumber* first_ = nullptr;
  };

  /// Calls visit(columns, their places) for short runs of those at some places, in order.
  void in_runs(Range places, const std::function<void(const RowNumber*, Range)>& visit) const;

  void read(Range places, RowNumber* out) const;

  /// The same on all threads.
  [[nodiscard]] Buffer<RowNumber> read(Range places) const;

  /// Two steps that bring packed columns into the cache, some time apart: first what says where
  /// they are, and then they themselves.
  void prefetch_start(Count at) const;
  void prefetch(Range places) const;

  // As an array.
  [[nodiscard]] const RowNumber* data() const { return array().data(); }
  [[nodiscard]] RowNumber* data() { return array().data(); }
  [[nodiscard]] const RowNumber* begin() const { return data(); }
  [[nodiscard]] RowNumber* begin() { return data(); }
  [[nodiscard]] const RowNumber* end() const { return array().end(); }
  [[nodiscard]] RowNumber* end() { return array().end(); }
  const RowNumber& operator[](Count at) const { return array()[at]; }
  RowNumber& operator[](Count at) { return array()[at]; }
  void shrink(Count size) { array().resize_for_overwrite(size); }

 private:
  /// What one call of append() has packed.
  struct Piece {
    Range places;
    RowNumber modulus;
    Buffer<kernels::GapBlock> blocks;  ///< And after them their gaps, so that they spill together.

    [[nodiscard]] Count block_count() const {
      return divide_up(places.size(), kernels::gap_block_length);
    }
    [[nodiscard]] const kernels::GapBlock* block_at(Count at) const {
      return blocks.data() + (at - places.begin) / kernels::gap_block_length;
    }
    [[nodiscard]] const std::uint8_t* gaps() const {
      return reinterpret_cast<const std::uint8_t*>(blocks.data() + block_count() + 1);
    }
  };

  /// The room that unpack() needs beyond the columns that it is asked for.
  static constexpr Count spare_room = 2 * kernels::gap_block_length;

  [[nodiscard]] const Piece* piece_at(Count at) const;

  /// Returns where in `room` the first column is.
  const RowNumber* unpack(Range places, RowNumber* room) const;
  void unpack_all() const;

  [[nodiscard]] bool is_plain() const { return std::atomic_ref(is_plain_); }
  [[nodiscard]] Buffer<RowNumber>& array() const {
    if (!is_plain()) unpack_all();
    return plain_;
  }

  std::vector<Piece> pieces_;
  mutable Buffer<RowNumber> plain_;
  mutable bool is_plain_ = true;
};

}  // namespace rankfold
