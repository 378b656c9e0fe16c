#include "exchange/routes.hpp"

namespace rankfold {

Routes::Routes(const Communicator& comm, const ExchangePlan& plan, Range own,
               std::span<const Count> counts) {
  if (plan.travelling_rows == 0) return;
  const Groups& groups = plan.groups;
  std::vector<RowNumber> mine;
  Count work = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] <= plan.longest_at_home) continue;
    const Count first = strands.size();
    strands.resize(first + divide_up(counts[i], strand_length));
    travelling.push_back({i, every_rank, 0, {first, strands.size()}});
    if (counts[i] > plan.longest_in_lanes) {
      mine.push_back(narrow<RowNumber>(own.begin + i));
    } else {
      work += counts[i];
    }
  }
  shared_rows = comm.all_gather<RowNumber>(mine);

  // The other rows take the lanes of their owner, whose work is even already.
  const Range own_lanes = groups.lanes_of(comm.rank());
  std::vector<Count> sizes(groups.lanes());
  Count dealt = 0;
  for (TravellingRow& row : travelling) {
    if (counts[row.local] > plan.longest_in_lanes) continue;
    row.lane = narrow<int>(own_lanes.begin + dealt * own_lanes.size() / work);
    dealt += counts[row.local];
    ++sizes[row.lane];
    strands[row.strands.begin] = {groups.rank_at(0, row.lane),
                                  groups.rank_at(groups.count() - 1, row.lane)};
  }
  std::vector<Count> before = sizes;
  comm.sum_before_in_place(before);
  comm.sum_in_place(sizes);
  lanes = Partition::of_sizes(sizes);
  for (TravellingRow& row : travelling) {
    row.number = narrow<RowNumber>(
        row.lane == every_rank
            ? std::ranges::lower_bound(shared_rows, own.begin + row.local) - shared_rows.begin()
            : shared_rows.size() + lanes.range(row.lane).begin + before[row.lane]++);
  }
}

Range Routes::numbers_at(const Groups& groups, int rank) const {
  if (lanes.total() == 0) return {shared_rows.size(), shared_rows.size()};
  const Range its = groups.lanes_of(rank);
  return {shared_rows.size() + lanes.range(narrow<int>(its.begin)).begin,
          shared_rows.size() + lanes.range(narrow<int>(its.end - 1)).end};
}

void Routes::follow_strands(std::span<const Segment> segments, Range own) {
  std::vector<Count> positions(travelling.size());
  for (const Segment& segment : segments) {
    const auto row =
        std::ranges::lower_bound(travelling, segment.row - own.begin, {}, &TravellingRow::local);
    Count& position = positions[row - travelling.begin()];
    const Count start = std::exchange(position, position + segment.size);
    for (Count at = start; at < position; at = round_up(at + 1, strand_length)) {
      Strand& strand = strands[row->strands.begin + at / strand_length];
      if (at % strand_length == 0) strand = {segment.rank, 0, narrow<RowNumber>(at - start)};
      strand.last_rank = segment.rank;
    }
  }
}

}  // namespace rankfold
