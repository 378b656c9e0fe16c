#pragma once

#include <array>
#include <span>
#include <vector>

#include "comm/communicator.hpp"
#include "core/id_table.hpp"
#include "data/dictionary.hpp"

namespace rankfold {

/// The ids of one side until all are known and rows can be numbered.
///
/// The buckets are cut evenly among the ranks, and each rank's among its shelves. A shelf's ids are
/// dealt to several tables by their hash, so that threads can add to it at once. Meanwhile an id
/// goes by a ticket that says where it waits:
///
///     ticket = (place in its table · ranks + rank) · table_count + table
class WaitingIds {
 public:
  static constexpr RowNumber shelf_count = 16;

  explicit WaitingIds(const Communicator& comm) : comm_(comm), ranks_(comm.size()) {}

  static RowNumber shelf_of(RowNumber ticket) { return ticket % shelf_count; }

  [[nodiscard]] int holder(RowNumber ticket) const {
    return static_cast<int>(ticket / table_count % ranks_);
  }

  /// The ticket of each of a bounded list of ids, which gain `counts` ratings. Collective.
  Buffer<RowNumber> check_in(const IdList& ids, std::span<const Count> counts);

  /// Numbers the rows. Collective.
  Dictionary finish(Side side);

  /// After finish(), the row of a ticket that this rank holds.
  [[nodiscard]] RowNumber row_of(RowNumber ticket) const { return rows_[slot_of(ticket)]; }

  /// After finish(), the first row of each of this rank's shelves.
  [[nodiscard]] std::span<const Count> shelf_starts() const { return shelf_starts_; }

 private:
  static constexpr RowNumber table_count = 16 * shelf_count;

  struct Table {
    IdTable ids;
    std::vector<Count> counts;
  };

  [[nodiscard]] std::size_t slot_of(RowNumber ticket) const {
    if (ranks_ == 1) return ticket;
    return std::size_t{ticket / table_count / ranks_} * table_count + ticket % table_count;
  }

  /// Counted over the shelves of all ranks.
  [[nodiscard]] Count shelf_for(std::uint64_t hash) const;

  /// check_in() for ids that wait on this rank.
  Buffer<RowNumber> intern(const IdList& ids, std::span<const Count> counts);

  Communicator comm_;
  RowNumber ranks_;
  std::vector<Table> tables_{table_count};
  Buffer<RowNumber> rows_;
  std::array<Count, shelf_count> shelf_starts_{};
};

}  // namespace rankfold
