#pragma once

// The letters of the ring, and what the owner of their rows does with them.

#include "exchange/placement.hpp"

namespace rankfold {

/// The head of a convoy's letter. For each strand there follows the position of its next rating, or
/// no_row if its row is done; then its probe; and its sums. A letter that sets out has no sums yet,
/// and one that returns has nothing else.
struct Waybill {
  enum class Leg : std::uint32_t { outward, onward, homeward };

  Leg leg;
  int owner;
  std::uint32_t seat;    ///< Which of the owner's trips under way it belongs to,
  std::uint32_t convoy;  ///< and which of that trip's convoys it is.
  std::uint32_t first_segment;
  std::uint32_t strands;
  int last_group;
};

struct Letter {
  int rank;  ///< Where it goes.
  Wire::Bytes bytes;
};

/// Rows that their owner sends out together, pass after pass, until all are done. They are either
/// several rows of one strand in one convoy, or one row with a convoy for each strand.
class Trip {
 public:
  Trip(const Placement& placement, std::span<const TravellingRow> rows, int owner,
       std::uint32_t seat);

  /// Keeps a letter that has returned. True if it was the last of this pass.
  bool take(std::uint32_t convoy, Wire::Bytes letter);

  /// Begins the rows, or advances them with the letters taken. Returns the letters of the next
  /// pass, or none if all rows are done.
  std::vector<Letter> advance(RowSolver& solver, RowUpdater& updater, int thread);

 private:
  [[nodiscard]] std::vector<Letter> address_letters() const;

  const Placement& placement_;
  std::span<const TravellingRow> rows_;
  int owner_;
  std::uint32_t seat_;
  bool has_begun_ = false;
  std::vector<bool> is_done_;
  Wire::Bytes saved_;  ///< The probe and state of each row that is not done.
  std::vector<Wire::Bytes> returned_;
  std::size_t awaited_ = 0;
};

}  // namespace rankfold
