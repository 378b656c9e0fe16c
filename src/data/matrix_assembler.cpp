#include "data/matrix_assembler.hpp"

#include <atomic>
#include <cstring>

#include "comm/router.hpp"
#include "kernels/sort.hpp"

namespace rankfold {
namespace {

/// Sorts one row by column and merges its repeats.
template <class Value>
class RowSorter {
 public:
  RowSorter(RatingMatrix* matrix, Value* values, MergeRule rule)
      : matrix_(matrix), values_(values), rule_(rule) {}

  /// Returns the number of ratings that remain.
  Count operator()(Range row) {
    // An undated count is new, and so is its sum. An undated rating first has to stand by its
    // place.
    if (rule_.repeats == Repeats::add_up) date(row);
    const auto columns = matrix_->columns_at(row);
    if (std::ranges::adjacent_find(columns, std::greater_equal()) != columns.end())
      row.end = row.begin + sort(row);
    date(row);
    return row.size();
  }

 private:
  void date(Range row) {
    RatingTimes& times = matrix_->times;
    for (Count at = row.begin; !std::isnan(rule_.present) && at < row.end; ++at) {
      if (std::isnan(times[at])) times.set(at, rule_.present);
    }
  }

  Count sort(Range row) {
    RowNumber* columns = matrix_->columns.data() + row.begin;
    Value* values = values_ + row.begin;
    RatingTimes& times = matrix_->times;
    const bool has_times = !times.empty();
    keys_.resize_for_overwrite(row.size());
    for (std::size_t j = 0; j < row.size(); ++j) keys_[j] = kernels::pack(columns[j], j);
    kernels::sort(keys_);
    unsorted_.assign(values, values + row.size());
    unsorted_times_.resize(has_times ? row.size() : 0);
    for (std::size_t j = 0; j < unsorted_times_.size(); ++j)
      unsorted_times_[j] = times[row.begin + j];

    std::size_t kept = 0;
    double total = 0;
    double newest = 0;
    for (const std::uint64_t key : keys_) {
      const RowNumber column = kernels::major_of(key);
      const double value = unsorted_[kernels::minor_of(key)];
      const double time = has_times ? unsorted_times_[kernels::minor_of(key)] : 0;
      const bool is_first =
          rule_.repeats == Repeats::keep || kept == 0 || columns[kept - 1] != column;
      if (is_first) columns[kept++] = column;
      if (!is_first && rule_.repeats == Repeats::add_up) {
        total += value;
        newest = std::fmax(newest, time);
      } else if (is_first || !(time < newest)) {
        total = value;
        newest = time;
      }
      values[kept - 1] = static_cast<Value>(total);
      if (has_times) times.set(row.begin + kept - 1, newest);
    }
    return kept;
  }

  RatingMatrix* matrix_;
  Value* values_;
  MergeRule rule_;
  Buffer<std::uint64_t> keys_;
  std::vector<Value> unsorted_;
  std::vector<double> unsorted_times_;
};

/// Moves each row of an array from its `old` offset down to that of `matrix`. Rows pass through a
/// bounded buffer, so that threads can move them at once.
void close_gaps(const RatingMatrix& matrix, std::span<const Count> old, void* array,
                std::size_t width) {
  auto* bytes = static_cast<std::uint8_t*>(array);
  const Range all{0, matrix.size()};
  const Count length = std::min(all.size(), 16 * task_length * thread_count());
  Buffer<std::uint8_t> passing(length * width);
  for (Count round = 0; width > 0 && round * length < all.size(); ++round) {
    const Range to = all.chunk(round, length);
    parallel_chunks(to.size(), task_length, [&](Range chunk, int) {
      const Range mine{to.begin + chunk.begin, to.begin + chunk.end};
      std::size_t i = std::ranges::upper_bound(matrix.offsets, mine.begin) - matrix.offsets.begin();
      for (--i; matrix.offsets[i] < mine.end; ++i) {
        const Range part = matrix.positions(i).within(mine);
        std::memcpy(passing.data() + (part.begin - to.begin) * width,
                    bytes + (old[i] + part.begin - matrix.offsets[i]) * width, part.size() * width);
      }
    });
    parallel_chunks(to.size(), task_length, [&](Range chunk, int) {
      std::memcpy(bytes + (to.begin + chunk.begin) * width, passing.data() + chunk.begin * width,
                  chunk.size() * width);
    });
  }
}

}  // namespace

MatrixAssembler::MatrixAssembler(Range rows, std::span<const Count> counts,
                                 const std::vector<float>& levels, const TimeGrid& grid)
    : Assembler(grid), next_(counts.size()) {
  matrix_.rows = rows;
  running_sums(counts.size(), [&](Count i) { return counts[i]; }, matrix_.offsets);
  parallel_steps(counts.size(), [&](Count i) { next_[i] = matrix_.offsets[i]; });
  matrix_.columns = Buffer<RowNumber>::spillable(matrix_.size());
  matrix_.values = RatingValues::zeros(levels, matrix_.size());
  matrix_.times = RatingTimes(grid, matrix_.size());
}

void Assembler::deliver(const Communicator& comm, const Partition& rows,
                        std::span<const Entry> entries, std::span<const double> times) {
  if (comm.size() == 1) return place(entries, times);
  const Router router(comm, entries.size(),
                      [&](std::size_t i) { return rows.owner(entries[i].row); });
  const Buffer<Entry> arrived = router.send([&](std::size_t i) { return entries[i]; });
  const auto time = [&](std::size_t i) { return times.empty() ? NAN : times[i]; };
  place(arrived, has_times_ ? router.send(time) : Buffer<double>());
}

template <class Value, class Encoder>
void MatrixAssembler::place(std::span<const Entry> entries, std::span<const double> times,
                            Value* values, Encoder encoder) {
  const Count first = matrix_.rows.begin;
  const auto row_of = [&](std::size_t i) { return entries[i].row - first; };
  parallel_by_key(entries.size(), row_of, [&](auto index, std::size_t count) {
    // The cost is a cache miss per rating, so look ahead.
    constexpr std::size_t distance = 16;
    auto encode = encoder();
    Count* next = next_.data();
    RowNumber* columns = matrix_.columns.data();
    for (std::size_t j = 0; j < count; ++j) {
      if (j + distance < count) {
        const Count soon = next[row_of(index(j + distance))];
        __builtin_prefetch(columns + soon, 1);
        __builtin_prefetch(values + soon, 1);
        __builtin_prefetch(matrix_.times.bytes() + soon * matrix_.times.width(), 1);
      }
      const std::size_t i = index(j);
      const Count at = next[row_of(i)]++;
      RANKFOLD_ASSERT(at < matrix_.offsets[row_of(i) + 1]);
      columns[at] = entries[i].column;
      values[at] = encode(entries[i].value);
      if (!times.empty()) matrix_.times.set(at, times[i]);
    }
  });
}

void MatrixAssembler::place(std::span<const Entry> entries, std::span<const double> times) {
  RANKFOLD_ASSERT(times.empty() || times.size() == entries.size());
  if (matrix_.times.empty()) times = {};
  RatingValues& values = matrix_.values;
  if (values.levels.empty())
    return place(entries, times, values.floats.data(), [] { return std::identity(); });
  place(entries, times, values.codes.bytes(), [&] {
    return [&, cache = ValueCache()](float value) mutable {
      return cache.code_of(value, values.levels);
    };
  });
}

template <class Value>
void MatrixAssembler::sort_rows(Value* values, MergeRule rule) {
  Buffer<Count>& sizes = next_;
  PerThread<RowSorter<Value>> sorters(&matrix_, values, rule);
  std::atomic<bool> has_gaps = false;
  parallel_rows(matrix_, [&](Range run, int thread) {
    Count kept = 0;
    for (Count i = run.begin; i < run.end; ++i)
      kept += sizes[i] = sorters[thread](matrix_.positions(i));
    if (kept < matrix_.positions(run).size()) has_gaps = true;
  });
  if (!has_gaps) return;

  const std::vector<Count> old = std::exchange(matrix_.offsets, {});
  running_sums(sizes.size(), [&](Count i) { return sizes[i]; }, matrix_.offsets);
  close_gaps(matrix_, old, matrix_.columns.data(), sizeof(RowNumber));
  close_gaps(matrix_, old, values, sizeof(Value));
  close_gaps(matrix_, old, matrix_.times.bytes(), matrix_.times.width());
  matrix_.columns.shrink(matrix_.size());
  matrix_.values.shrink(matrix_.size());
  matrix_.times.shrink(matrix_.size());
}

RatingMatrix MatrixAssembler::finish(MergeRule rule) && {
  if (matrix_.values.levels.empty()) {
    sort_rows(matrix_.values.floats.data(), rule);
  } else {
    RANKFOLD_ASSERT(rule.repeats != Repeats::add_up);
    sort_rows(matrix_.values.codes.bytes(), rule);
  }
  return std::move(matrix_);
}

}  // namespace rankfold
