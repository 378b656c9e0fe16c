#include "data/packing/waiting_ratings.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/packing.hpp"

namespace rankfold {

// Values and times go by the bits of their floats. Those of stars and whole seconds end in zeros.
Count WaitingRatings::Block::pack(std::span<const Entry> entries, std::span<const double> times,
                                  const std::uint32_t* order) {
  using Halves = std::array<std::uint32_t, 2>;
  const Count size = places.size();
  std::array<std::array<std::uint32_t, longest>, 5> numbers;
  for (Count j = 0; j < size; ++j) {
    const Entry& entry = entries[order[j]];
    numbers[0][j] = entry.row;
    numbers[1][j] = entry.column;
    numbers[2][j] = std::bit_cast<std::uint32_t>(entry.value);
  }
  for (Count j = 0; j < size && !times.empty(); ++j)
    std::tie(numbers[3][j], numbers[4][j]) = std::tuple_cat(std::bit_cast<Halves>(times[order[j]]));
  std::tie(fields[3].least, fields[4].least) = std::tuple_cat(std::bit_cast<Halves>(double{NAN}));

  Count used = 0;
  for (std::size_t f = 0; f < (times.empty() ? 3 : 5); ++f) {
    const std::span own(numbers[f].data(), size);
    const auto [least, most, varying] = kernels::spread_of(own);
    const std::uint8_t shift = std::countr_zero(varying) % 32;
    fields[f] = {least, shift, narrow<std::uint8_t>(std::bit_width((most - least) >> shift))};
    for (std::uint32_t& number : own) number = (number - least) >> shift;
    kernels::pack_bits(own, fields[f].width, bytes + used);
    used += divide_up(size * fields[f].width, 8);
  }
  return used;
}

void WaitingRatings::Block::unpack(Range some, Entry* entries, double* times) const {
  std::array<std::array<std::uint32_t, longest>, 5> numbers;
  const std::uint8_t* next = bytes;
  for (std::size_t f = 0; f < (times == nullptr ? 3 : 5); ++f) {
    const auto [least, shift, width] = fields[f];
    const std::span own(numbers[f].data(), some.size());
    kernels::unpack_bits({next, (some.begin - places.begin) * width, width}, own);
    for (std::uint32_t& number : own) number = least + (number << shift);
    next += divide_up(places.size() * width, 8);
  }
  for (Count j = 0; j < some.size(); ++j)
    entries[j] = {numbers[0][j], numbers[1][j], std::bit_cast<float>(numbers[2][j])};
  for (Count j = 0; j < some.size() && times != nullptr; ++j)
    times[j] = std::bit_cast<double>(std::array{numbers[3][j], numbers[4][j]});
}

std::uint8_t* WaitingRatings::Shelf::take(Count wanted) {
  // A shelf starts small, and then grows by a sixteenth, in whole huge pages.
  constexpr Count small_slab = Count{256} << 10U;
  constexpr Count huge_page = Count{2} << 20U;
  if (const Count needed = wanted + kernels::packing_slack; unused.size() < needed) {
    const Count length = bytes < small_slab / 4 ? needed
                         : bytes < huge_page    ? small_slab
                                                : round_up(bytes / 16, huge_page);
    unused = slabs.emplace_back(Buffer<std::uint8_t>::spillable(length));
  }
  bytes += wanted;
  return std::exchange(unused, unused.subspan(wanted)).data();
}

void WaitingRatings::Shelf::note_runs(std::span<const std::uint32_t> arrivals,
                                      const Partition& senders, Count first_order) {
  for (auto first = arrivals.begin(); first != arrivals.end();) {
    const int sender = senders.owner(*first);
    const auto end = std::lower_bound(first, arrivals.end(), senders.range(sender).end);
    if (runs.empty() || runs.back().order != first_order + sender)
      runs.push_back({first_order + sender, size, 0});
    runs.back().end_in_order += end - first;
    size += end - std::exchange(first, end);
  }
}

void WaitingRatings::add(std::span<const Entry> entries, std::span<const double> times,
                         const Bins& shelves, const Partition& senders, Count first_order) {
  struct Task {
    Shelf* shelf;
    const std::uint32_t* order;
    Block block;
    Count size = 0;
    std::uint8_t* place = nullptr;
  };
  std::vector<Task> tasks;
  for (std::size_t s = 0; s < shelves_.size(); ++s) {
    Shelf& shelf = shelves_[s];
    const Range places{shelf.size, shelf.size + shelves[s].size()};
    for (Count i = 0; i * Block::longest < places.size(); ++i)
      tasks.push_back({&shelf, &shelves[s][i * Block::longest], {places.chunk(i, Block::longest)}});
    shelf.note_runs(shelves[s], senders, first_order);
  }

  const Count widest = sizeof(Entry) + (times.empty() ? 0 : sizeof(double));
  const Count at_a_time = 16 * Count(thread_count());
  const Count for_a_thread = entries.size() < task_length ? at_a_time : 1;
  for (Count first = 0; first < tasks.size(); first += at_a_time) {
    const auto some = std::span(tasks).subspan(first, std::min(at_a_time, tasks.size() - first));
    const auto for_each_task = [&](auto work) {
      parallel_chunks(some.size(), for_a_thread, [&](Range own, int) {
        for (Count t = own.begin; t < own.end; ++t) work(some[t]);
      });
    };
    const std::uint32_t* start = some.front().order;
    packed_.resize_for_overwrite((some.back().order - start + some.back().block.places.size()) *
                                 widest);
    for_each_task([&](Task& task) {
      task.block.bytes = &packed_[(task.order - start) * widest];
      task.size = task.block.pack(entries, times, task.order);
    });
    for (Task& task : some)
      task.shelf->blocks.emplace_back(task.block).bytes = task.place = task.shelf->take(task.size);
    for_each_task([](const Task& task) { std::memcpy(task.place, task.block.bytes, task.size); });
  }
}

void WaitingRatings::put_in_order(std::size_t shelf) {
  std::vector<Run>& runs = shelves_[shelf].runs;
  std::ranges::sort(runs, {}, [](const Run& run) { return std::pair(run.order, run.begin); });
  Count end = 0;
  for (Run& run : runs) run.end_in_order = end += run.end_in_order;
}

void WaitingRatings::Shelf::read(Range places, Entry* entries, double* times) const {
  auto run = std::ranges::upper_bound(runs, places.begin, {}, &Run::end_in_order);
  for (Count place = places.begin; place < places.end;) {
    if (place == run->end_in_order) ++run;
    const Count at = run->begin + place - (run == runs.begin() ? 0 : std::prev(run)->end_in_order);
    const Block& block =
        *std::ranges::upper_bound(blocks, at, {}, [](const Block& one) { return one.places.end; });
    const Range some =
        block.places.within({at, at + std::min(run->end_in_order, places.end) - place});
    const Count done = place - places.begin;
    block.unpack(some, entries + done, times != nullptr ? times + done : nullptr);
    place += some.size();
  }
}

void WaitingRatings::read(std::size_t shelf, Range places, bool with_times, Buffer<Entry>& entries,
                          Buffer<double>& times) const {
  entries.resize_for_overwrite(places.size());
  times.resize_for_overwrite(with_times ? places.size() : 0);
  parallel_chunks(places.size(), task_length, [&](Range chunk, int) {
    shelves_[shelf].read({places.begin + chunk.begin, places.begin + chunk.end},
                         &entries[chunk.begin], with_times ? &times[chunk.begin] : nullptr);
  });
}

}  // namespace rankfold
