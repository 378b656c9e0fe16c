#pragma once

#include "core/id_table.hpp"
#include "data/dictionary.hpp"

namespace rankfold {

/// The ids of one side until all are known and rows can be numbered.
///
/// The buckets are cut evenly among the ranks, and each rank's among its shelves. An id waits on
/// the shelf of its bucket, and meanwhile goes by a ticket that says where:
///
///     ticket = (place on the shelf · ranks + rank) · shelf_count + shelf
///
/// So with three ranks, the third id to reach shelf 5 of rank 1 has the ticket (2 · 3 + 1) · 16
/// + 5.
class WaitingIds {
 public:
  static constexpr RowNumber shelf_count = 16;

  explicit WaitingIds(const Communicator& comm) : comm_(comm), ranks_(comm.size()) {}

  static RowNumber shelf_of(RowNumber ticket) { return ticket % shelf_count; }
  [[nodiscard]] int holder(RowNumber ticket) const {
    return static_cast<int>(ticket / shelf_count % ranks_);
  }

  /// The ticket of each of a bounded list of distinct ids, which gain `counts` ratings. Collective.
  Buffer<RowNumber> check_in(const IdList& ids, std::span<const Count> counts);

  /// Numbers the rows. Collective.
  Dictionary finish(Side side);

  /// After finish(), the row of a ticket that this rank holds.
  [[nodiscard]] RowNumber row_of(RowNumber ticket) const { return rows_[slot_of(ticket)]; }

 private:
  [[nodiscard]] std::size_t slot_of(RowNumber ticket) const {
    if (ranks_ == 1) return ticket;
    return std::size_t{ticket / shelf_count / ranks_} * shelf_count + shelf_of(ticket);
  }

  /// Counted over the shelves of all ranks.
  [[nodiscard]] Count shelf_for(std::string_view id) const;

  Communicator comm_;
  RowNumber ranks_;
  IdTable table_;
  // For each id in the table.
  std::vector<RowNumber> tickets_;
  std::vector<Count> counts_;
  std::array<Count, shelf_count> shelf_sizes_{};
  std::vector<RowNumber> rows_;
};

}  // namespace rankfold
