#pragma once

#include <bit>

#include "data/rating_view.hpp"
#include "data/row_lengths.hpp"
#include "exchange/groups.hpp"

namespace rankfold {

/// A strand of a row whose sums travel. It keeps to one lane, in which every rank has a segment for
/// it: the strand's ratings whose neighbours are in that rank's group.
struct Strand {
  std::uint32_t segment;  ///< Which of the lane's.
  int lane;
  int first_group;  ///< No group outside these has any of its ratings.
  int last_group;
};

/// Every row of a side that travels, and where its strands go. Each rank has all of it while the
/// ratings are placed.
class Travellers {
 public:
  /// The rows with more than `longest_at_home` of `ratings`. `counts` has the number in each of
  /// this rank's `rows`. Collective.
  Travellers(const Communicator& comm, Groups groups, const RatingView& ratings,
             const Partition& rows, std::span<const Count> counts, Count longest_at_home);

  [[nodiscard]] bool empty() const { return strands_.empty(); }
  [[nodiscard]] Count segments_in(int lane) const { return segments_[lane]; }

  [[nodiscard]] bool contains(RowNumber row) const {
    return !empty() && (words_[row / 64].bits >> (row % 64) & 1U) != 0;
  }

  /// Of a row that travels.
  [[nodiscard]] std::span<const Strand> strands_of(RowNumber row) const {
    const std::size_t index = index_of(row);
    return std::span(strands_).subspan(first_strand_[index],
                                       first_strand_[index + 1] - first_strand_[index]);
  }

  /// Makes the next call of next_strand() that for this rank's first rating.
  void rewind() { positions_ = first_positions_; }

  /// The strand of this rank's next rating in a row that travels, whose neighbour is in `group`.
  const Strand& next_strand(RowNumber row, int group);

  /// Learns from all ranks which groups the strands have ratings in, once next_strand() has seen
  /// them all. Collective.
  void agree_on_routes(const Communicator& comm);

 private:
  /// One bit for each row, and how many rows before these travel.
  struct Word {
    std::uint64_t bits = 0;
    Count before = 0;
  };

  [[nodiscard]] std::size_t index_of(RowNumber row) const {
    const Word& word = words_[row / 64];
    return word.before + std::popcount(word.bits & ((std::uint64_t{1} << (row % 64)) - 1));
  }

  void deal_lanes(const Communicator& comm, const Partition& rows, std::span<const Count> counts,
                  std::span<const std::array<Count, 2>> all);
  void find_first_positions(const Communicator& comm, const RatingView& ratings);

  Groups groups_;
  std::vector<Word> words_;
  std::vector<Count> first_strand_{0};
  std::vector<Strand> strands_;
  std::vector<Count> segments_;
  std::vector<Count> first_positions_;  ///< In each row, of this rank's first rating.
  std::vector<Count> positions_;
};

}  // namespace rankfold
