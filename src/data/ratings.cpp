#include "data/ratings.hpp"

#include <cmath>

#include "comm/router.hpp"
#include "core/hash.hpp"

namespace rankfold {
namespace {

/// Calls visit(value, times) for this rank's values, once per level where they are compact.
template <class Visit>
void for_each_value(const RatingValues& values, std::span<const Count> level_counts, Visit visit) {
  for (std::size_t level = 0; level < level_counts.size(); ++level) {
    visit(values.levels[level], static_cast<double>(level_counts[level]));
  }
  for (const float value : values.floats) visit(value, 1);
}

void describe_values(const Communicator& comm, const RatingValues& values, RatingSummary& summary) {
  summary.levels = values.levels;
  summary.level_counts.assign(values.levels.size(), 0);
  for (const std::uint8_t code : values.codes) ++summary.level_counts[code];
  comm.sum_in_place(summary.level_counts);

  const auto counts =
      std::span(summary.level_counts).first(comm.is_root() ? values.levels.size() : 0);
  const auto ratings = static_cast<double>(std::max(summary.ratings, Count{1}));
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  ExactSum sum;
  for_each_value(values, counts, [&](double value, double times) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    sum += value * times;
  });
  summary.lowest = comm.min(lowest);
  summary.highest = comm.max(highest);
  summary.mean = comm.sum(sum) / ratings;

  const double unit = summary.highest > summary.lowest ? summary.highest - summary.lowest : 1;
  ExactSum squares;
  for_each_value(values, counts, [&](double value, double times) {
    const double distance = (value - summary.mean) / unit;
    squares += distance * distance * times;
  });
  summary.deviation = unit * std::sqrt(comm.sum(squares) / ratings);
}

/// A sum over rows, so that it does not depend on who owns them.
std::uint64_t own_fingerprint(const Ratings& ratings) {
  const auto bytes = [](const auto* data, Range range) {
    return std::string_view(reinterpret_cast<const char*>(data + range.begin),
                            range.size() * sizeof *data);
  };
  const RatingMatrix& matrix = ratings.by_user;
  const RatingValues& values = matrix.values;
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < matrix.rows.size(); ++i) {
    const Range row = matrix.positions(i);
    std::uint64_t hash = hash_bytes(ratings.ids.users.own_ids()[i]);
    hash = hash_bytes(bytes(matrix.columns.data(), row), hash);
    sum += hash_bytes(
        values.levels.empty() ? bytes(values.floats.data(), row) : bytes(values.codes.data(), row),
        hash);
  }
  const IdList& items = ratings.ids.items.own_ids();
  for (std::size_t i = 0; i < items.size(); ++i) sum += hash_bytes(items[i], 1);
  if (matrix.rows.contains(0))
    sum += hash_bytes(bytes(values.levels.data(), {0, values.levels.size()}));
  return sum;
}

/// Sets the start and the present: the range of the times that lie within a tenth of its length of
/// the range of all but a thousandth at each end.
void find_bulk(const Communicator& comm, std::span<const double> times, TimeSummary& all) {
  constexpr std::size_t bins = 4096;
  const double width = (all.latest - all.earliest) / (bins - 1) + 1e-9;
  std::vector<Count> counts(bins);
  for (const double time : times) {
    if (!std::isnan(time)) ++counts[static_cast<std::size_t>((time - all.earliest) / width)];
  }
  comm.sum_in_place(counts);
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  const auto edge = [&](Count position) {
    return all.earliest +
           width * static_cast<double>(std::ranges::upper_bound(counts, position) - counts.begin());
  };
  const double low = edge(all.known / 1000);
  const double high = edge(all.known - 1 - all.known / 1000) + width;
  all.start = HUGE_VAL;
  all.present = -HUGE_VAL;
  for (const double time : times) {
    if (time >= low - (high - low) / 10) all.start = std::min(all.start, time);
    if (time <= high + (high - low) / 10) all.present = std::max(all.present, time);
  }
  all.start = comm.min(all.start);
  all.present = comm.max(all.present);
}

TimeSummary describe_times(const Communicator& comm, const RatingMatrix& matrix) {
  if (!comm.any(!matrix.times.empty())) return {};
  TimeSummary own{.earliest = HUGE_VAL, .latest = -HUGE_VAL};
  for (const double time : matrix.times) {
    if (std::isnan(time)) continue;
    ++own.known;
    own.earliest = std::min(own.earliest, time);
    own.latest = std::max(own.latest, time);
  }
  for (std::size_t i = 0; i < matrix.rows.size(); ++i) {
    const auto times = matrix.times_at(matrix.positions(i));
    own.fingerprint += hash_bytes({reinterpret_cast<const char*>(times.data()), times.size_bytes()},
                                  matrix.rows.begin + i);
  }
  TimeSummary all{comm.sum(own.known), comm.min(own.earliest), comm.max(own.latest),
                  comm.sum(own.fingerprint)};
  if (all.known == 0) return {};
  find_bulk(comm, matrix.times, all);
  return all;
}

}  // namespace

void Ratings::summarise(const Communicator& comm) {
  summary.rows = {ids.users.size(), ids.items.size()};
  summary.ratings = comm.sum(by_user.size());
  count_unrated(comm);
  describe_values(comm, by_user.values, summary);
  summary.times = describe_times(comm, by_user);
  if (!summary.has_times()) by_user.times = {};
  summary.fingerprint = comm.sum(own_fingerprint(*this)) + summary.times.fingerprint;
}

void Ratings::count_unrated(const Communicator& comm) {
  for (const Side side : both_sides)
    summary.unrated[side] = comm.sum(Count(std::ranges::count(ids[side].own_counts(), 0)));
}

void Ratings::for_each_batch(const Communicator& comm, const std::function<bool(Count)>& keep,
                             const BatchVisitor& visit) const {
  RatingBatch batch;
  std::vector<RowNumber> columns;
  std::size_t user = 0;
  in_rounds(comm, by_user.size(), 4 * round_length(comm), [&](Range chunk) {
    batch.ids.users.clear();
    batch.entries.clear();
    batch.times.clear();
    columns.clear();
    for (Count at = chunk.begin; at < chunk.end; ++at) {
      if (!keep(at)) continue;
      if (columns.empty() || at >= by_user.positions(user).end) {
        while (at >= by_user.positions(user).end) ++user;
        batch.ids.users.push_back(ids.users.own_ids()[user]);
      }
      batch.entries.push_back(
          {.row = static_cast<RowNumber>(batch.ids.users.size() - 1), .value = by_user.values[at]});
      if (!by_user.times.empty()) batch.times.push_back(by_user.times[at]);
      columns.push_back(by_user.columns[at]);
    }
    const Renumbering items(columns);
    for (std::size_t i = 0; i < columns.size(); ++i) batch.entries[i].column = items.index[i];
    batch.ids.items = ids.items.ids_of(comm, items.distinct);
    visit(batch);
  });
}

Buffer<RowNumber> look_up(const Communicator& comm, const Partition& partition,
                          std::span<const RowNumber> table, std::span<const RowNumber> rows) {
  const Router router(comm, rows.size(), [&](std::size_t i) { return partition.owner(rows[i]); });
  const auto asked = router.send([&](std::size_t i) { return rows[i]; });
  const Count first = partition.range(comm.rank()).begin;
  return router.reply([&](std::size_t j) { return table[asked[j] - first]; });
}

void RenumberedRatings::in_rounds(const Communicator& comm, Count length,
                                  const std::function<void(std::span<const Entry>)>& round) const {
  in_timed_rounds(comm, length, [&](auto entries, auto /*times*/) { round(entries); });
}

void RenumberedRatings::in_timed_rounds(
    const Communicator& comm, Count length,
    const std::function<void(std::span<const Entry>, std::span<const double>)>& round) const {
  const RatingMatrix& matrix = ratings.by_user;
  rankfold::in_rounds(comm, matrix.size(), length, [&](Range chunk) {
    const auto items =
        look_up(comm, ratings.ids.items.rows(), numbers.items, matrix.columns_at(chunk));
    std::vector<Entry> entries = matrix.entries(chunk);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      entries[i].row = numbers.users[entries[i].row - matrix.rows.begin];
      entries[i].column = items[i];
    }
    round(entries, matrix.times_at(chunk));
  });
}

RatingMatrix RenumberedRatings::to_matrix(const Communicator& comm, const Partition& users) const {
  struct RowSize {
    Count row;
    Count size;
  };
  std::vector<RowSize> sizes;
  for (std::size_t i = 0; i < numbers.users.size(); ++i) {
    if (numbers.users[i] == no_row) continue;
    sizes.push_back({numbers.users[i], ratings.by_user.positions(i).size()});
  }
  const Range own = users.range(comm.rank());
  std::vector<Count> counts(own.size());
  const Router router(comm, sizes.size(), [&](std::size_t i) { return users.owner(sizes[i].row); });
  for (const RowSize& arrived : router.send([&](std::size_t i) { return sizes[i]; })) {
    counts[arrived.row - own.begin] = arrived.size;
  }

  MatrixAssembler assembler(own, counts, ratings.by_user.values.levels,
                            ratings.summary.has_times());
  std::vector<Entry> known;
  std::vector<double> known_times;
  in_timed_rounds(comm, round_length(comm), [&](auto entries, auto times) {
    known.clear();
    known_times.clear();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (entries[i].row == no_row) continue;
      known.push_back(entries[i]);
      if (!times.empty()) known_times.push_back(times[i]);
    }
    assembler.deliver(comm, users, known, known_times);
  });
  return std::move(assembler).finish(Repeats::keep);
}

RenumberedRatings match(const Communicator& comm, const Ratings& ratings,
                        const PerSide<Dictionary>& ids) {
  return {
      ratings,
      {ids.users.find_all(comm, ratings.ids.users), ids.items.find_all(comm, ratings.ids.items)}};
}

}  // namespace rankfold
