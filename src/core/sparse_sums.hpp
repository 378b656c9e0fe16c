#pragma once

#include <bit>
#include <functional>
#include <vector>

#include "core/types.hpp"

namespace rankfold {

/// Sums for a few of many rows, for one thread. It takes room for the rows that get a term, and
/// keeps them in the order of their first terms.
template <class T>
class SparseSums {
 public:
  struct Slot {
    RowNumber row = no_row;
    T sum{};
  };

  /// Starts again, for at most so many `terms` of rows below `bound`.
  void reset(Count terms, Count bound) {
    for (std::size_t i = 0; i < size_; ++i) slots_[used_[i]] = {};
    size_ = 0;
    // Row numbers come from a hash, so their last bits are one too.
    mask_ = std::bit_ceil(std::min(8 * terms, bound) + 1) - 1;
    has_all_ = mask_ >= bound;
    slots_.resize(std::max(slots_.size(), mask_ + 1));
    used_.resize(std::max<std::size_t>(used_.size(), std::min(terms, bound) + 1));
  }

  /// Adds term(i) to the sum of row(i), for each i below `count`.
  template <class Row, class Term>
  void add(std::size_t count, Row row, Term term) {
    std::size_t size = size_;
    const auto add_all = [&, slots = slots_.data(), used = used_.data()](auto place) {
      for (std::size_t i = 0; i < count; ++i) {
        const RowNumber wanted = row(i);
        const std::size_t at = place(wanted);
        // Without a branch, which would be a coin toss.
        used[size] = static_cast<RowNumber>(at);
        size += slots[at].row == no_row ? 1 : 0;
        slots[at] = {wanted, slots[at].sum + term(i)};
      }
    };
    has_all_ ? add_all(std::identity()) : add_all([this](RowNumber one) { return place_of(one); });
    size_ = size;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  Slot& operator[](std::size_t i) { return slots_[used_[i]]; }

  /// The slot of a row, or else an empty one, which has to stay so.
  Slot& of(RowNumber row) { return slots_[place_of(row)]; }

 private:
  [[nodiscard]] std::size_t place_of(RowNumber row) const {
    std::size_t at = row & mask_;
    while (std::min(slots_[at].row ^ row, slots_[at].row ^ no_row) != 0) at = (at + 1) & mask_;
    return at;
  }

  std::vector<Slot> slots_{1};
  std::vector<RowNumber> used_;
  std::size_t mask_ = 0;
  std::size_t size_ = 0;
  bool has_all_ = false;  ///< There is a slot for every row.
};

}  // namespace rankfold
