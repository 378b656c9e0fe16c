#include "data/rating_matrix.hpp"

#include <cmath>
#include <numeric>

#include "comm/router.hpp"
#include "core/parallel.hpp"
#include "data/value_cache.hpp"
#include "kernels/sort.hpp"

namespace rankfold {
namespace {

/// Sorts one row by column and merges its repeats.
template <class Value>
class RowSorter {
 public:
  RowSorter(Repeats repeats, bool notes_contests)
      : repeats_(repeats), notes_contests_(notes_contests) {}

  /// Returns the number of ratings that remain. `times` may be null.
  std::size_t operator()(RowNumber row, std::span<RowNumber> columns, Value* values,
                         double* times) {
    if (std::ranges::adjacent_find(columns, std::greater_equal()) == columns.end()) {
      return columns.size();
    }
    keys_.resize_for_overwrite(columns.size());
    for (std::size_t j = 0; j < columns.size(); ++j) keys_[j] = kernels::pack(columns[j], j);
    kernels::sort(keys_);
    unsorted_.assign(values, values + columns.size());
    if (times != nullptr) unsorted_times_.assign(times, times + columns.size());

    std::size_t kept = 0;
    double total = 0;
    for (const std::uint64_t key : keys_) {
      const RowNumber column = kernels::major_of(key);
      const double value = unsorted_[kernels::minor_of(key)];
      const double time = times != nullptr ? unsorted_times_[kernels::minor_of(key)] : 0;
      if (repeats_ == Repeats::keep || kept == 0 || columns[kept - 1] != column) {
        columns[kept++] = column;
        total = value;
        if (times != nullptr) times[kept - 1] = time;
      } else if (repeats_ == Repeats::add_up) {
        total += value;
        if (times != nullptr) times[kept - 1] = std::fmax(times[kept - 1], time);
      } else if (times == nullptr || !(time < times[kept - 1])) {
        if (notes_contests_ && value != total) contested.push_back(kernels::pack(row, column));
        total = value;
        if (times != nullptr) times[kept - 1] = time;
      }
      values[kept - 1] = static_cast<Value>(total);
    }
    return kept;
  }

  std::vector<std::uint64_t> contested;

 private:
  Repeats repeats_;
  bool notes_contests_;
  Buffer<std::uint64_t> keys_;
  std::vector<Value> unsorted_;
  std::vector<double> unsorted_times_;
};

template <class T>
Buffer<T> select(const Buffer<T>& from, const std::vector<bool>& chosen, Count count) {
  Buffer<T> selected(from.empty() ? 0 : count);
  for (Count at = 0, to = 0; to < selected.size(); ++at) {
    if (chosen[at]) selected[to++] = from[at];
  }
  return selected;
}

}  // namespace

std::vector<Entry> RatingMatrix::entries(Range range) const {
  std::vector<Entry> list(range.size());
  std::size_t i = std::ranges::upper_bound(offsets, range.begin) - offsets.begin() - 1;
  for (Count at = range.begin; at < range.end; ++i) {
    const auto row = static_cast<RowNumber>(rows.begin + i);
    for (const Count end = std::min(offsets[i + 1], range.end); at < end; ++at) {
      list[at - range.begin] = {row, columns[at], values[at]};
    }
  }
  return list;
}

RatingMatrix RatingMatrix::filtered(const std::function<bool(const Entry&, Count)>& keep) const {
  RatingMatrix result{.rows = rows};
  std::vector<bool> chosen(size());
  Count count = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (Count at = offsets[i]; at < offsets[i + 1]; ++at) {
      chosen[at] = keep({static_cast<RowNumber>(rows.begin + i), columns[at], values[at]}, at);
      count += chosen[at] ? 1 : 0;
    }
    result.offsets.push_back(count);
  }
  result.columns = select(columns, chosen, count);
  result.values = {values.levels, select(values.codes, chosen, count),
                   select(values.floats, chosen, count)};
  result.times = select(times, chosen, count);
  return result;
}

RatingMatrix picked_rows(const RatingMatrix& matrix, std::span<const RowNumber> rows) {
  const auto positions_of = [&](RowNumber row) {
    return row == no_row ? Range{} : matrix.positions(row - matrix.rows.begin);
  };
  RatingMatrix picked{.rows = {0, rows.size()}};
  for (const RowNumber row : rows)
    picked.offsets.push_back(picked.size() + positions_of(row).size());
  picked.columns = Buffer<RowNumber>(picked.size());
  picked.values.floats = Buffer<float>(picked.size());
  if (!matrix.times.empty()) picked.times = Buffer<double>(picked.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Range from = positions_of(rows[i]);
    std::ranges::copy(matrix.columns_at(from), picked.columns.data() + picked.offsets[i]);
    matrix.values.read(from, picked.values.floats.data() + picked.offsets[i]);
    if (!matrix.times.empty())
      std::ranges::copy(matrix.times_at(from), picked.times.data() + picked.offsets[i]);
  }
  return picked;
}

MatrixAssembler::MatrixAssembler(Range rows, std::span<const Count> counts,
                                 const std::vector<float>& levels, bool with_times)
    : with_times_(with_times) {
  matrix_.rows = rows;
  matrix_.offsets.resize(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), matrix_.offsets.begin() + 1);
  matrix_.columns = Buffer<RowNumber>(matrix_.size());
  matrix_.values = {levels, Buffer<std::uint8_t>(levels.empty() ? 0 : matrix_.size()),
                    Buffer<float>(levels.empty() ? matrix_.size() : 0)};
  matrix_.times = Buffer<double>(with_times ? matrix_.size() : 0);
  next_ = matrix_.offsets;
}

void MatrixAssembler::deliver(const Communicator& comm, const Partition& rows,
                              std::span<const Entry> entries, std::span<const double> times) {
  if (comm.size() == 1) return place(entries, times);
  const Router router(comm, entries.size(),
                      [&](std::size_t i) { return rows.owner(entries[i].row); });
  const Buffer<Entry> arrived = router.send([&](std::size_t i) { return entries[i]; });
  place(arrived,
        with_times_ ? router.send([&](std::size_t i) { return times[i]; }) : Buffer<double>());
}

template <class Value, class Encode>
void MatrixAssembler::place(std::span<const Entry> entries, std::span<const double> times,
                            Value* values, Encode encode) {
  // The cost is a cache miss per rating, so look ahead.
  constexpr std::size_t distance = 16;
  Count* next = next_.data();
  const Count first = matrix_.rows.begin;
  RowNumber* columns = matrix_.columns.data();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i + distance < entries.size()) {
      const Count soon = next[entries[i + distance].row - first];
      __builtin_prefetch(columns + soon, 1);
      __builtin_prefetch(values + soon, 1);
    }
    const Count at = next[entries[i].row - first]++;
    RANKFOLD_ASSERT(at < matrix_.offsets[entries[i].row - first + 1]);
    columns[at] = entries[i].column;
    values[at] = encode(entries[i].value);
    if (!times.empty()) matrix_.times[at] = times[i];
  }
}

void MatrixAssembler::place(std::span<const Entry> entries, std::span<const double> times) {
  RANKFOLD_ASSERT(times.size() == (with_times_ ? entries.size() : 0));
  RatingValues& values = matrix_.values;
  if (values.levels.empty()) return place(entries, times, values.floats.data(), std::identity());
  ValueCache cache;
  place(entries, times, values.codes.data(),
        [&](float value) { return cache.code_of(value, values.levels); });
}

template <class Value>
void MatrixAssembler::sort_rows(Buffer<Value>& values, Repeats repeats,
                                std::vector<std::uint64_t>* contested) {
  double* times = matrix_.times.data();
  RowNumber* columns = matrix_.columns.data();
  std::vector<Count>& sizes = next_;
  PerThread<RowSorter<Value>> sorters(repeats, contested != nullptr);
  parallel_chunks(matrix_.rows.size(), 64, [&](Range chunk, int thread) {
    for (Count i = chunk.begin; i < chunk.end; ++i) {
      const Range row = matrix_.positions(i);
      sizes[i] =
          sorters[thread](matrix_.rows.begin + i, {columns + row.begin, row.size()},
                          values.data() + row.begin, with_times_ ? times + row.begin : nullptr);
    }
  });
  if (contested != nullptr) {
    for (int thread = 0; thread < thread_count(); ++thread)
      std::ranges::copy(sorters[thread].contested, std::back_inserter(*contested));
    std::ranges::sort(*contested);
  }

  // Close the gaps that merged repeats have left.
  Count end = 0;
  for (std::size_t i = 0; i < matrix_.rows.size(); end += sizes[i++]) {
    const Count begin = std::exchange(matrix_.offsets[i], end);
    if (begin == end) continue;
    std::copy(columns + begin, columns + begin + sizes[i], columns + end);
    std::copy(values.data() + begin, values.data() + begin + sizes[i], values.data() + end);
    if (with_times_) std::copy(times + begin, times + begin + sizes[i], times + end);
  }
  matrix_.offsets.back() = end;
  matrix_.columns.resize_for_overwrite(end);
  values.resize_for_overwrite(end);
  if (with_times_) matrix_.times.resize_for_overwrite(end);
}

RatingMatrix MatrixAssembler::finish(Repeats repeats, std::vector<std::uint64_t>* contested) && {
  if (matrix_.values.levels.empty()) {
    sort_rows(matrix_.values.floats, repeats, contested);
  } else {
    RANKFOLD_ASSERT(repeats != Repeats::add_up);
    sort_rows(matrix_.values.codes, repeats, contested);
  }
  return std::move(matrix_);
}

}  // namespace rankfold
