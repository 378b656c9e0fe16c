#include "exchange/travellers.hpp"

#include <queue>

#include "comm/router.hpp"

namespace rankfold {

Travellers::Travellers(const Communicator& comm, Groups groups, const RatingView& ratings,
                       const Partition& rows, std::span<const Count> counts, Count longest_at_home)
    : groups_(groups), segments_(groups.size) {
  std::vector<std::array<Count, 2>> mine;  // A row and its number of ratings.
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > longest_at_home) mine.push_back({rows.range(comm.rank()).begin + i, counts[i]});
  }
  const auto all = comm.all_gather<std::array<Count, 2>>(mine);
  if (all.empty()) return;

  words_.resize(divide_up(rows.total(), 64));
  for (const auto& [row, count] : all) {
    Word& word = words_[row / 64];
    if (word.bits == 0) word.before = first_strand_.size() - 1;
    word.bits |= std::uint64_t{1} << (row % 64);
    first_strand_.push_back(first_strand_.back() + divide_up(count, strand_length));
  }
  deal_lanes(comm, rows, counts, all);
  if (strands_.size() > all.size()) find_first_positions(comm, ratings);
}

/// A row of one strand takes its owner's lane. Those of a longer row each take the lane that has
/// least to do, which evens out the work.
void Travellers::deal_lanes(const Communicator& comm, const Partition& rows,
                            std::span<const Count> counts,
                            std::span<const std::array<Count, 2>> all) {
  std::vector<Count> work(groups_.size);
  const Count first = rows.range(comm.rank()).begin;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const bool is_dealt = counts[i] > strand_length && contains(first + i);
    work[groups_.lane_of(comm.rank())] += row_overhead + (is_dealt ? 0 : counts[i]);
  }
  comm.sum_in_place(work);
  using Load = std::pair<Count, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> lanes;
  for (int lane = 0; lane < groups_.size; ++lane) lanes.emplace(work[lane], lane);

  const auto add_strand = [&](int lane, int first_group, int last_group) {
    strands_.push_back({narrow<std::uint32_t>(segments_[lane]++), lane, first_group, last_group});
  };
  strands_.reserve(first_strand_.back());
  for (const auto& [row, count] : all) {
    if (count <= strand_length) {
      add_strand(groups_.lane_of(rows.owner(row)), 0, groups_.count - 1);
      continue;
    }
    for (Count at = 0; at < count; at += strand_length) {
      const auto [load, lane] = lanes.top();
      lanes.pop();
      lanes.emplace(load + std::min(strand_length, count - at), lane);
      add_strand(lane, groups_.count - 1, 0);
    }
  }
}

// A row's neighbours ascend with the ranks that hold its ratings, and within each rank.
void Travellers::find_first_positions(const Communicator& comm, const RatingView& ratings) {
  first_positions_.resize(first_strand_.size() - 1);
  const Range all{0, ratings.matrix->size()};
  for (Count round = 0; round * round_length(comm) < all.end; ++round) {
    for (const Entry& entry : ratings.entries(all.chunk(round, round_length(comm)))) {
      if (contains(entry.row)) ++first_positions_[index_of(entry.row)];
    }
  }
  comm.sum_before_in_place(first_positions_);
}

const Strand& Travellers::next_strand(RowNumber row, int group) {
  const std::size_t index = index_of(row);
  const Count first = first_strand_[index];
  if (first_strand_[index + 1] == first + 1) return strands_[first];
  Strand& strand = strands_[first + positions_[index]++ / strand_length];
  strand.first_group = std::min(strand.first_group, group);
  strand.last_group = std::max(strand.last_group, group);
  return strand;
}

void Travellers::agree_on_routes(const Communicator& comm) {
  if (first_positions_.empty()) return;
  std::vector<Count> reach;  // From the last group down, and from the first up.
  for (const Strand& strand : strands_) {
    reach.push_back(groups_.count - strand.first_group);
    reach.push_back(strand.last_group);
  }
  comm.max_in_place(reach);
  auto next = reach.begin();
  for (Strand& strand : strands_) {
    strand.first_group = groups_.count - static_cast<int>(*next++);
    strand.last_group = static_cast<int>(*next++);
  }
}

}  // namespace rankfold
