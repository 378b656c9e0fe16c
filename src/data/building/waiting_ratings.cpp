#include "data/building/waiting_ratings.hpp"

#include <algorithm>

#include "core/bins.hpp"

namespace rankfold {

void WaitingRatings::add(std::span<const Entry> entries, std::span<const double> times,
                         const Partition& senders, Count first_order) {
  const Bins bins(entries.size(), shelves_.size(),
                  [&](std::size_t i) { return WaitingIds::shelf_of(entries[i].row); });
  const auto call = narrow<std::uint32_t>(times_.size());
  const TimeGrid grid = grid_of(times.size(), [&](Count i) { return times[i]; });
  grid_ += grid;
  times_.emplace_back(grid, times.size(), [&](Count slot) { return times[bins.order[slot]]; });

  std::array<Count, WaitingIds::shelf_count> starts{};
  for (std::size_t s = 0; s < shelves_.size(); ++s) {
    Shelf& shelf = shelves_[s];
    const auto mine = bins[s];
    for (auto first = mine.begin(); first != mine.end();) {
      const int sender = senders.owner(*first);
      const auto end = std::lower_bound(first, mine.end(), senders.range(sender).end);
      const Count before = std::exchange(first, end) - mine.begin();
      shelf.runs.push_back({first_order + sender, shelf.size + before, end - mine.begin() - before,
                            call, narrow<std::uint32_t>(bins.range(s).begin + before)});
    }
    starts[s] = std::exchange(shelf.size, shelf.size + mine.size());
  }
  make_room();
  parallel_steps(entries.size(), [&](Count slot) {
    const Entry& entry = entries[bins.order[slot]];
    const std::size_t s = WaitingIds::shelf_of(entry.row);
    const Count at = starts[s] + slot - bins.range(s).begin;
    shelves_[s].slabs[at / slab_entries][at % slab_entries] = entry;
  });
}

void WaitingRatings::make_room() {
  const auto lacks_room = [](const Shelf& shelf) {
    return shelf.slabs.size() * slab_entries < shelf.size;
  };
  if (std::ranges::none_of(shelves_, lacks_room)) return;
  // Many threads would all wait for the same few fresh pages, so they touch a good many ahead.
  const bool looks_ahead = thread_count() >= 16 && shelves_[0].size >= task_length;
  std::vector<Entry*> fresh;
  for (Shelf& shelf : shelves_) {
    while (shelf.slabs.size() * slab_entries < shelf.size + (looks_ahead ? slab_entries / 2 : 0))
      fresh.push_back(shelf.slabs.emplace_back(slab_entries).data());
  }
  constexpr std::size_t pages = slab_entries * sizeof(Entry) >> 21U;
  parallel_for(looks_ahead ? fresh.size() * pages : 0, [&](std::size_t page, int) {
    fresh[page / pages][(page % pages * slab_entries + slab_entries / 2) / pages] = {};
  });
}

Count WaitingRatings::put_in_order(std::size_t shelf) {
  std::vector<Run>& runs = shelves_[shelf].runs;
  std::ranges::sort(runs, {}, [](const Run& run) { return std::pair(run.order, run.begin); });
  Count end = 0;
  for (Run& run : runs) run.end_in_order = end += run.end_in_order;
  return end;
}

void WaitingRatings::read(std::size_t shelf, Range places, Entry* entries, double* times) const {
  const auto& [slabs, runs, size] = shelves_[shelf];
  auto run = std::ranges::upper_bound(runs, places.begin, {}, &Run::end_in_order);
  for (Count place = places.begin; place < places.end; ++run) {
    const Count start = run == runs.begin() ? 0 : std::prev(run)->end_in_order;
    for (const Count end = std::min(run->end_in_order, places.end); place < end; ++place) {
      const Count at = run->begin + place - start;
      *entries++ = slabs[at / slab_entries][at % slab_entries];
      if (times != nullptr) *times++ = times_[run->call].or_none(run->first_time + place - start);
    }
  }
}

}  // namespace rankfold
