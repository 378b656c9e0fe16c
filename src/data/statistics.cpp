#include "data/statistics.hpp"

#include <atomic>
#include <numeric>

#include "core/exact_sum.hpp"
#include "core/hash.hpp"

namespace rankfold {
namespace {

/// The least and the greatest of some numbers, and how many there are.
struct Extent {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  Count count = 0;

  void add(double number) { *this += {number, number, 1}; }

  Extent& operator+=(const Extent& that) {
    least = std::min(least, that.least);
    most = std::max(most, that.most);
    count += that.count;
    return *this;
  }
};

/// Lets add(sum, value, times) take this rank's values, once per level where they are compact.
template <class Sum, class Add>
Sum sum_over(const RatingValues& values, std::span<const Count> level_counts, Add add) {
  Sum total = parallel_sum(values.floats.size(), scan_length, [&](Range chunk) {
    Sum sum{};
    for (Count at = chunk.begin; at < chunk.end; ++at) add(sum, values.floats[at], 1);
    return sum;
  });
  for (std::size_t level = 0; level < level_counts.size(); ++level)
    add(total, values.levels[level], static_cast<double>(level_counts[level]));
  return total;
}

/// That of the known times for which `counts` holds, over all ranks.
template <class Counts>
Extent extent_of(const Communicator& comm, const RatingTimes& times, Counts counts) {
  const Extent own = parallel_sum(times.size(), scan_length, [&](Range chunk) {
    Extent some;
    for (Count at = chunk.begin; at < chunk.end; ++at) {
      if (const double time = times[at]; counts(time)) some.add(time);
    }
    return some;
  });
  return {comm.min(own.least), comm.max(own.most), comm.sum(own.count)};
}

/// Sets the number of known times, and the start and the present: the range of the times that lie
/// within a tenth of its length of the range of all but a thousandth at each end.
void find_bulk(const Communicator& comm, const RatingTimes& times, TimeSummary& all) {
  constexpr std::size_t bins = 4096;
  const double width = (all.latest - all.earliest) / (bins - 1) + 1e-9;
  PerThread<std::vector<Count>> each;
  parallel_chunks(times.size(), scan_length, [&](Range chunk, int thread) {
    each[thread].resize(bins);
    Count* own = each[thread].data();
    for (Count at = chunk.begin; at < chunk.end; ++at) {
      if (const double time = times[at]; !std::isnan(time))
        ++own[static_cast<int>((time - all.earliest) / width)];
    }
  });
  std::vector<Count> counts(bins);
  for (int thread = 0; thread < thread_count(); ++thread)
    std::ranges::transform(each[thread], counts, counts.begin(), std::plus());
  comm.sum_in_place(counts);
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  all.known = counts.back();
  const auto edge = [&](Count position) {
    return all.earliest +
           width * static_cast<double>(std::ranges::upper_bound(counts, position) - counts.begin());
  };
  const double low = edge(all.known / 1000);
  const double high = edge(all.known - 1 - all.known / 1000) + width;
  const double margin = (high - low) / 10;
  Extent bulk{all.earliest, all.latest};
  if (all.earliest < low - margin || all.latest > high + margin) {
    bulk = extent_of(comm, times,
                     [&](double time) { return time >= low - margin && time <= high + margin; });
  }
  all.start = bulk.least;
  all.present = bulk.most;
}

template <class T>
std::string_view bytes_of(const T* data, Range range) {
  return {reinterpret_cast<const char*>(data + range.begin), range.size() * sizeof(T)};
}

/// The sum of term(i) over the own rows of a matrix.
template <class Term>
std::uint64_t sum_over_rows(const RatingMatrix& matrix, Term term) {
  std::atomic<std::uint64_t> total = 0;
  parallel_rows(matrix, [&](Range run, int thread) {
    std::uint64_t sum = 0;
    for (Count i = run.begin; i < run.end; ++i) sum += term(i, thread);
    total += sum;
  });
  return total;
}

}  // namespace

void describe_values(const Communicator& comm, RatingValues& values, RatingSummary& summary) {
  summary.level_counts = values.compact(comm);
  summary.levels = values.levels;
  summary.ratings = comm.sum(values.size());
  const auto counts =
      std::span(summary.level_counts).first(comm.is_root() ? values.levels.size() : 0);
  const auto ratings = static_cast<double>(std::max(summary.ratings, Count{1}));

  const auto extent = sum_over<Extent>(values, counts, [](Extent& all, double value, double times) {
    all += {value, value, value <= 0 ? static_cast<Count>(times) : 0};
  });
  summary.lowest = comm.min(extent.least);
  summary.highest = comm.max(extent.most);
  summary.cancelled = comm.sum(extent.count);
  const auto mean_of = [&](auto term) {
    const auto add = [&](ExactSum& sum, double value, double times) { sum += term(value) * times; };
    return comm.sum(sum_over<ExactSum>(values, counts, add)) / ratings;
  };
  summary.mean = mean_of([](double value) { return value; });
  summary.mean_below_zero =
      summary.lowest < 0 ? mean_of([](double value) { return std::min(value, 0.0); }) : 0;
  const double unit = summary.highest > summary.lowest ? summary.highest - summary.lowest : 1;
  summary.deviation = unit * std::sqrt(mean_of([&](double value) {
                        const double distance = (value - summary.mean) / unit;
                        return distance * distance;
                      }));
}

TimeSummary describe_times(const Communicator& comm, RatingTimes& times, Count ratings) {
  const TimeGrid grid = times.tightest_grid().joined(comm);
  if (grid != times.grid())
    times = RatingTimes(grid, ratings, [&](Count at) { return times.or_none(at); });
  if (!grid) return {};
  TimeSummary all{.earliest = grid.earliest, .latest = grid.latest, .per_second = grid.per_second};
  find_bulk(comm, times, all);
  return all;
}

std::uint64_t fingerprint_of_users(const IdList& ids, const RatingMatrix& ratings) {
  const RatingValues& values = ratings.values;
  PerThread<RatingColumns::Reader> readers(ratings.columns);
  PerThread<std::vector<std::uint8_t>> bytes;
  const std::uint64_t sum = sum_over_rows(ratings, [&](Count i, int thread) {
    const Range row = ratings.positions(i);
    const Range all{0, row.size()};
    const RowNumber* columns = readers[thread].from(row, ratings.size()).data();
    const std::uint64_t seed = hash_bytes(bytes_of(columns, all), hash_bytes(ids[i]));
    if (values.levels.empty()) return hash_bytes(bytes_of(values.floats.data(), row), seed);
    bytes[thread].resize(row.size());
    const kernels::Bits codes = values.codes.from(row.begin);
    for (Count j = 0; std::uint8_t& byte : bytes[thread]) byte = codes[j++];
    return hash_bytes(bytes_of(bytes[thread].data(), all), seed);
  });
  if (!ratings.rows.contains(0)) return sum;
  return sum + hash_bytes(bytes_of(values.levels.data(), {0, values.levels.size()}));
}

std::uint64_t fingerprint_of_times(const RatingMatrix& ratings) {
  PerThread<std::vector<double>> rows;
  return sum_over_rows(ratings, [&](Count i, int thread) {
    std::vector<double>& times = rows[thread];
    times.resize(ratings.positions(i).size());
    for (std::size_t j = 0; j < times.size(); ++j) times[j] = ratings.times[ratings.offsets[i] + j];
    return hash_bytes(bytes_of(times.data(), {0, times.size()}), ratings.rows.begin + i);
  });
}

std::uint64_t fingerprint_of_items(const IdList& ids) {
  return parallel_sum(ids.size(), task_length, [&](Range chunk) {
    std::uint64_t sum = 0;
    for (Count i = chunk.begin; i < chunk.end; ++i) sum += hash_bytes(ids[i], 1);
    return sum;
  });
}

}  // namespace rankfold
