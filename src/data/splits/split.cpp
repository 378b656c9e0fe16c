#include "data/splits/split.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/units.hpp"
#include "data/dates/times.hpp"
#include "data/splits/holdout.hpp"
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
  for (Count at = row.begin; at < row.end; ++at) {
    const double lot = hash_fraction(options.seed, user, matrix.columns[at]);
    if (protocol == Protocol::time     ? matrix.times[at] >= options.cutoff
        : protocol == Protocol::folds  ? rule.draws(user, matrix.columns[at])
        : protocol == Protocol::random ? lot < options.test
                                       : true)
      lots.emplace_back(protocol == Protocol::latest ? -matrix.times[at] : 0, lot, at);
  }
  if (protocol == Protocol::time || protocol == Protocol::folds || protocol == Protocol::random)
    return;
  const double share = std::round(options.test * static_cast<double>(row.size()));
  // Each user keeps a rating to be fitted to.
  const Count count =
      std::min(row.size() - 1, static_cast<Count>(options.test < 1 ? share : options.test));
  std::ranges::nth_element(lots, lots.begin() + static_cast<std::ptrdiff_t>(count));
  lots.resize(count);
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
  check_applies(option::folds, protocol == Protocol::folds);
  if (protocol == Protocol::folds) folds = reader.get(option::folds);
  if (protocol == Protocol::time) {
    const std::optional<double> time = parse_moment(cutoff_text = reader.get(option::cutoff));
    if (!time)
      refuse("{} needs {}, as a date such as 2024-01-31 or a number", option::protocol("time"),
             option::cutoff);
    cutoff = *time;
  }
  if (test == 0 || (test >= 1 && (protocol == Protocol::random || test != std::floor(test)))) {
    refuse("{} must be a share between 0 and 1, such as 0.2{}", option::test,
           protocol == Protocol::random ? "" : ", or a whole number of ratings per user");
  }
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

  Buffer<Fate> fates(matrix.size());
  parallel_rows(matrix, [&](Range run, int) {
    Lots lots;
    for (Count i = run.begin; i < run.end; ++i) {
      const Range row = matrix.positions(i);
      const Fate rest = chosen[i] ? Fate::train : is_strong ? Fate::fold_in : Fate::dropped;
      std::fill_n(fates.data() + row.begin, row.size(), rest);
      if (chosen[i] == is_strong) continue;
      draw_tests(matrix, i, options, fold, lots);
      for (const auto& rating : lots) fates[std::get<2>(rating)] = Fate::test;
    }
  });
  return fates;
}

}  // namespace rankfold
