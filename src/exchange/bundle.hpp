#pragma once

// The letters of the ring, and what the owner of their rows does with them.

#include "exchange/placement.hpp"

namespace rankfold {

/// For each row of a letter, there follows the position of its next rating, or no_row if it is
/// done; then its probe; and its sums. A letter that sets out has no sums yet, and one that returns
/// has nothing else.
struct LetterHeader {
  enum class Leg : std::uint32_t { outward, onward, homeward };

  Leg leg;
  int owner;
  std::uint32_t slot;    ///< Which of the owner's bundles under way it belongs to,
  std::uint32_t strand;  ///< and which strand of their rows it is for.
  RowNumber first_row;   ///< Its number among the travelling rows. The others follow it.
  std::uint32_t rows;
  RowNumber skipped;  ///< Ratings at the next rank that belong to earlier strands.
  RowNumber left;     ///< The most ratings that the strand may still have.
  int lane;
  int last_rank;

  static LetterHeader of(const Wire::Bytes& letter) {
    LetterHeader header{};
    std::memcpy(&header, letter.data(), sizeof header);
    return header;
  }
};

struct Letter {
  int rank;  ///< Where it goes.
  Wire::Bytes bytes;
};

/// Rows that their owner sends out together, pass after pass, until all are done. They are either
/// several rows of one strand in one letter, or one row with a letter for each strand.
class Bundle {
 public:
  Bundle(const Routes& routes, std::span<const TravellingRow> rows, int owner, std::uint32_t slot);

  /// Keeps a letter that has returned. True if it was the last of this pass.
  bool take(std::uint32_t strand, Wire::Bytes letter);

  /// Begins the rows, or advances them with the letters taken. Returns the letters of the next
  /// pass, or none if all rows are done.
  std::vector<Letter> advance(RowSolver& solver, RowUpdater& updater, int thread);

 private:
  [[nodiscard]] std::vector<Letter> address_letters() const;

  const Routes& routes_;
  std::span<const TravellingRow> rows_;
  int owner_;
  std::uint32_t slot_;
  bool has_begun_ = false;
  std::vector<bool> is_done_;
  Wire::Bytes saved_;  ///< The probe and state of each row that is not done.
  std::vector<Wire::Bytes> returned_;
  std::size_t awaited_ = 0;
};

}  // namespace rankfold
