#include "data/splits/split.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/units.hpp"
#include "data/dates/times.hpp"
#include "data/splits/holdout.hpp"
#include "data/statistics.hpp"
#include "rankfold/options/data.hpp"

namespace rankfold {
namespace {

using Protocol = SplitOptions::Protocol;

/// Whether each of this rank's users is among `wanted` chosen at random.
std::vector<bool> choose_users(const Communicator& comm, const Dictionary& users, Count wanted,
                               std::uint64_t seed) {
  // A key ends in the row number, so no two are equal and some limit has exactly `wanted` below it.
  std::vector<Count> keys(users.own().size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const RowNumber row = users.own().begin + i;
    keys[i] = (static_cast<Count>(hash_fraction(seed, row, no_row) * 0x1p31) << 32U) | row;
  }
  Count limit = 0;
  for (Count step = Count{1} << 63U; step > 0; step /= 2) {
    const Count below = std::ranges::count_if(keys, [&](Count key) { return key < limit + step; });
    if (comm.sum(below) <= wanted) limit += step;
  }
  std::vector<bool> chosen(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) chosen[i] = keys[i] < limit;
  return chosen;
}

/// Ratings by their position, latest first and then by lot.
using Lots = std::vector<std::tuple<double, double, Count>>;

/// Leaves in `lots` the ratings of own user i that are tested on.
void draw_tests(const RatingMatrix& matrix, std::size_t i, const SplitOptions& options, Count fold,
                Lots& lots) {
  const Range row = matrix.positions(i);
  const RowNumber user = matrix.rows.begin + i;
  const Protocol protocol = options.protocol;
  const HoldoutRule rule = HoldoutRule::fold(options.seed, fold, options.folds);
  lots.clear();
  matrix.for_each(row, [&](const Entry& entry, Count at) {
    const double lot = hash_fraction(options.seed, user, entry.column);
    if (protocol == Protocol::time     ? matrix.times[at] >= options.cutoff
        : protocol == Protocol::folds  ? rule.draws(user, entry.column)
        : protocol == Protocol::random ? lot < options.test
                                       : true)
      lots.emplace_back(protocol == Protocol::latest ? -matrix.times[at] : 0, lot, at);
  });
  if (protocol == Protocol::time || protocol == Protocol::folds || protocol == Protocol::random)
    return;
  const double share = std::round(options.test * static_cast<double>(row.size()));
  // Each user keeps a rating to be fitted to.
  const Count count =
      std::min(row.size() - 1, static_cast<Count>(options.test < 1 ? share : options.test));
  std::ranges::nth_element(lots, lots.begin() + static_cast<std::ptrdiff_t>(count));
  lots.resize(count);
}

/// That of a text such as 90%.
std::optional<double> parse_share(std::string_view text) {
  const auto percent =
      text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1)) : std::nullopt;
  return percent && *percent > 0 && *percent < 100 ? std::optional(*percent / 100) : std::nullopt;
}

std::string read_moment(OptionReader& reader, const TextOption& moment) {
  std::string text = reader.get(moment);
  if (!parse_share(text) && !parse_moment(text)) {
    refuse("{} needs {}, as a date such as 2024-01-31, a number, or a share such as 90%",
           option::protocol("time"), moment);
  }
  return text;
}

}  // namespace

SplitOptions::SplitOptions(OptionReader& reader)
    : protocol(static_cast<Protocol>(reader.choice(option::protocol))),
      test(protocol == Protocol::one_per_user ? 1 : reader.get(option::test)),
      users(reader.find(option::users)),
      seed(reader.get(option::seed)) {
  const auto check_applies = [&](const OptionInfo& given, bool applies) {
    if (!applies && reader.is_given(given))
      refuse("{} does not apply to {}", given, option::protocol(reader.get(option::protocol)));
  };
  const bool is_whole = protocol == Protocol::time || protocol == Protocol::folds;
  check_applies(option::test, !is_whole && protocol != Protocol::one_per_user);
  check_applies(option::users, !is_whole);
  check_applies(option::cutoff, protocol == Protocol::time);
  check_applies(option::until, protocol == Protocol::time);
  check_applies(option::folds, protocol == Protocol::folds);
  if (protocol == Protocol::folds) folds = reader.get(option::folds);
  if (protocol == Protocol::time) {
    cutoff_text = read_moment(reader, option::cutoff);
    if (reader.is_given(option::until)) until_text = read_moment(reader, option::until);
  }
  if (test == 0 || (test >= 1 && (protocol == Protocol::random || test != std::floor(test)))) {
    refuse("{} must be a share between 0 and 1, such as 0.2{}", option::test,
           protocol == Protocol::random ? "" : ", or a whole number of ratings per user");
  }
}

void SplitOptions::settle_period(const Communicator& comm, const std::string& zone,
                                 const std::function<const Ratings&()>& lines) {
  const auto time_of = [&](const std::string& text) {
    if (const auto share = parse_share(text)) return time_at_share(comm, lines(), *share);
    return parse_moment(text, zone).value_or(parse_moment(text).value_or(HUGE_VAL));
  };
  cutoff = time_of(cutoff_text);
  until = time_of(until_text);
  if (until > cutoff) return;
  refuse("{} is {}, and {} is {}; the test would be empty", option::cutoff, format_time(cutoff),
         option::until, format_time(until));
}

double time_at_share(const Communicator& comm, const Ratings& ratings, double share) {
  constexpr Count bins = 4096;
  const RatingTimes& times = ratings.by_user.times;
  const TimeGrid grid = grid_of(ratings.summary.times);
  auto position = static_cast<Count>(share * static_cast<double>(ratings.summary.times.known));
  // Each pass narrows the ticks among which that position lies to one bin.
  std::int64_t first = grid.ticks(grid.earliest);
  for (Count width = grid.ticks(grid.latest) - first + 1; width > 1;) {
    width = divide_up(width, bins);
    PerThread<std::vector<Count>> counts(bins + 1);
    parallel_chunks(times.size(), scan_length, [&](Range chunk, int thread) {
      for (Count at = chunk.begin; at < chunk.end; ++at) {
        if (const double time = times[at]; !std::isnan(time))
          ++counts[thread][std::min(Count(grid.ticks(time) - first) / width, bins)];
      }
    });
    for (int thread = 1; thread < thread_count(); ++thread)
      std::ranges::transform(counts[0], counts[thread], counts[0].begin(), std::plus());
    comm.sum_in_place(counts[0]);
    for (Count bin = 0; counts[0][bin] <= position; first += narrow<std::int64_t>(width))
      position -= counts[0][bin++];
  }
  return grid.time_of(first);
}

Buffer<Fate> decide_fates(const Communicator& comm, const Ratings& ratings,
                          const SplitOptions& options, Count fold, const std::string& name) {
  const RatingMatrix& matrix = ratings.by_user;
  RANKFOLD_ASSERT(ratings.summary.unrated.users == 0);
  const Count users = ratings.ids.users.size();
  const bool is_strong = options.protocol == Protocol::strong;
  const Count wanted = options.users.value_or(is_strong ? users * 4 / 5 : users);
  if (wanted > users || (is_strong && (wanted == users || wanted == 0))) {
    refuse("{} must be {} the {} in {}", option::users, is_strong ? "fewer than" : "at most",
           plural(users, "user"), name);
  }
  const std::vector<bool> chosen =
      wanted == users ? std::vector(matrix.rows.size(), true)
                      : choose_users(comm, ratings.ids.users, wanted, options.seed);

  auto fates = Buffer<Fate>::spillable(matrix.size());
  parallel_rows(matrix, [&](Range run, int) {
    Lots lots;
    for (Count i = run.begin; i < run.end; ++i) {
      const Range row = matrix.positions(i);
      const Fate rest = chosen[i] ? Fate::train : is_strong ? Fate::fold_in : Fate::dropped;
      std::fill_n(fates.data() + row.begin, row.size(), rest);
      if (chosen[i] == is_strong) continue;
      draw_tests(matrix, i, options, fold, lots);
      for (const auto& [time, lot, at] : lots)
        fates[at] = matrix.times.or_none(at) >= options.until ? Fate::dropped : Fate::test;
    }
  });
  return fates;
}

}  // namespace rankfold
