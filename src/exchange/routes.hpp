#pragma once

#include "exchange/plan.hpp"

namespace rankfold {

/// The lane of a row that is so long that all ranks share its work: it leads through every rank.
inline constexpr int every_rank = -1;

/// Where a strand of a travelling row begins and ends.
struct Strand {
  int first_rank;
  int last_rank;
  RowNumber skipped = 0;  ///< The ratings of earlier strands at the first rank.
};

/// A row whose sums travel. Each rank of its lane has a segment of it: the ratings whose neighbours
/// that rank's group owns, or the rank itself in the lane `every_rank`.
struct TravellingRow {
  std::size_t local;
  int lane;
  RowNumber number;  ///< Among all travelling rows, which are numbered lane after lane.
  Range strands;     ///< In Routes::strands.
};

/// The ways that this rank's travelling rows take. Of other ranks' rows it knows only the few that
/// visit every rank.
struct Routes {
  /// `counts` has the number of ratings in each of the `own` rows. Collective.
  Routes(const Communicator& comm, const ExchangePlan& plan, Range own,
         std::span<const Count> counts);

  /// The numbers of the rows in the lanes of a rank.
  [[nodiscard]] Range numbers_at(const Groups& groups, int rank) const;

  /// A segment of a row that has several strands, or that visits every rank.
  struct Segment {
    RowNumber row;
    RowNumber size;
    int rank;
  };

  /// Finds where strands begin and end, from such segments of the `own` rows, ordered by rank.
  void follow_strands(std::span<const Segment> segments, Range own);

  std::vector<TravellingRow> travelling;  ///< Ascending.
  std::vector<Strand> strands;
  std::vector<RowNumber> shared_rows;  ///< Those that visit every rank. They are numbered first.
  Partition lanes;                     ///< The numbers of the others, by lane.
};

}  // namespace rankfold
