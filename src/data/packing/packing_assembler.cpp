#include "data/packing/packing_assembler.hpp"

#include "comm/router.hpp"
#include "core/overflow.hpp"

namespace rankfold {

PackingAssembler::PackingAssembler(Range rows, std::span<const Count> counts,
                                   const std::vector<float>& levels, const TimeGrid& grid,
                                   MergeRule rule, std::span<const Count> breaks)
    : Assembler(grid), matrix_{.rows = rows}, rule_(rule) {
  running_sums(counts.size(), [&](Count i) { return counts[i]; }, matrix_.offsets);
  matrix_.values = RatingValues::zeros(levels, matrix_.size(), bits_for(levels.size()));
  matrix_.times = RatingTimes(grid, matrix_.size());
  cut_windows(breaks);
  waiting_ = WaitingRatings(windows_.size());
  open_window();
}

Count PackingAssembler::window_length(Count ratings, Count threads, Count memory) {
  // A twelfth holds one of the builder's shelves. With many more than 64 windows, too few
  // ratings would come to each at a time.
  return std::max(
      {std::min(ratings / 12, memory / 128), ratings / 64, 4 * round_length(1, threads)});
}

void PackingAssembler::cut_windows(std::span<const Count> breaks) {
  const Count length = window_length(matrix_.size(), thread_count(), memory_at_hand());
  const Range rows = matrix_.rows;
  const std::vector<Count>& offsets = matrix_.offsets;
  for (Count begin = 0, end = 0; begin < rows.size(); begin = end) {
    end = std::ranges::upper_bound(offsets, offsets[begin] + length) - offsets.begin() - 1;
    const auto later = std::ranges::upper_bound(breaks, rows.begin + end);
    if (end < rows.size() && later != breaks.begin() && later[-1] > rows.begin + begin)
      end = later[-1] - rows.begin;
    end = std::max(end, begin + 1);
    windows_.push_back({{rows.begin + begin, rows.begin + end}, matrix_.positions({begin, end})});
  }
  RANKFOLD_ASSERT(windows_.size() <= 256);
  if (windows_.size() < 2) return;
  window_of_ = Buffer<std::uint8_t>(rows.size());
  parallel_for(windows_.size(), [&](std::size_t w, int) {
    std::fill_n(&window_of_[windows_[w].rows.begin - rows.begin], windows_[w].rows.size(), w);
  });
}

void PackingAssembler::open_window() {
  if (open_ == windows_.size()) return;
  const Window& window = windows_[open_];
  const Count* ends = &matrix_.offsets[window.rows.begin - matrix_.rows.begin + 1];
  const auto counts = listed(window.rows.size(), [&](Count i) {
    return ends[i] - (i == 0 ? window.positions.begin : ends[i - 1]);
  });
  const OverflowScope in_memory(nullptr);  // It is written all over.
  assembler_ = std::make_unique<MatrixAssembler>(window.rows, counts, matrix_.values.levels,
                                                 matrix_.times.grid());
  placed_ = 0;
}

void PackingAssembler::place(std::span<const Entry> entries, std::span<const double> times) {
  if (entries.empty()) return;
  const auto window_at = [&](std::size_t i) {
    return window_of_[entries[i].row - matrix_.rows.begin];
  };
  const auto has_others = [&](Range chunk) {
    for (Count i = chunk.begin; i < chunk.end; ++i) {
      if (!windows_[open_].rows.contains(entries[i].row)) return Count{1};
    }
    return Count{0};
  };
  if (windows_.size() == 1 ||
      (waiting_.size(open_) == 0 && parallel_sum(entries.size(), scan_length, has_others) == 0)) {
    assembler_->place(entries, times);
    placed_ += entries.size();
  } else {
    waiting_.add(entries, matrix_.times.empty() ? std::span<const double>() : times,
                 Bins(entries.size(), windows_.size(), window_at), Partition({0, entries.size()}),
                 0);
  }
  while (open_ < windows_.size() &&
         placed_ + waiting_.size(open_) == windows_[open_].positions.size())
    close_window();
}

void PackingAssembler::close_window() {
  Buffer<Entry> entries;
  Buffer<double> times;
  waiting_.put_in_order(open_);
  const Range waiting{0, waiting_.size(open_)};
  const Count length = round_length(1, thread_count());
  for (Count i = 0; i * length < waiting.size(); ++i) {
    waiting_.read(open_, waiting.chunk(i, length), !matrix_.times.empty(), entries, times);
    assembler_->place(entries, times);
  }
  waiting_.clear(open_++);

  {
    const RatingMatrix window = std::move(*assembler_).finish(rule_);
    const Count first = matrix_.columns.size();
    Count* ends = &matrix_.offsets[window.rows.begin - matrix_.rows.begin + 1];
    parallel_steps(window.rows.size(), [&](Count i) { ends[i] = first + window.offsets[i + 1]; });
    matrix_.columns.append(window.columns);
    matrix_.values.write(first, window.values);
    matrix_.times.write(first, window.times);
  }
  assembler_.reset();
  open_window();
}

RatingMatrix PackingAssembler::finish() && {
  while (open_ < windows_.size()) close_window();
  matrix_.values.shrink(matrix_.size());
  matrix_.times.shrink(matrix_.size());
  return std::move(matrix_);
}

}  // namespace rankfold
