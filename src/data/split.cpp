#include "data/split.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/units.hpp"
#include "data/holdout.hpp"
#include "data/times.hpp"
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
    const std::string text = reader.get(option::cutoff);
    const std::optional<double> number = parse_number(text);
    const std::optional<double> time = number ? to_seconds(*number) : parse_date(text);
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

std::vector<Fate> decide_fates(const Communicator& comm, const Ratings& ratings,
                               const SplitOptions& options, Count fold, const std::string& name) {
  const Count users = ratings.ids.users.size();
  const bool is_strong = options.protocol == Protocol::strong;
  const Count wanted = options.users.value_or(is_strong ? users * 4 / 5 : users);
  if (wanted > users || (is_strong && (wanted == users || wanted == 0))) {
    refuse("{} must be {} the {} in {}", option::users, is_strong ? "fewer than" : "at most",
           plural(users, "user"), name);
  }
  const std::vector<bool> chosen = choose_users(comm, ratings.ids.users, wanted, options.seed);

  const RatingMatrix& matrix = ratings.by_user;
  std::vector<Fate> fates(matrix.size());
  std::vector<std::tuple<double, double, Count>> order;  // Latest first, then by lot.
  for (std::size_t i = 0; i < matrix.rows.size(); ++i) {
    const Range row = matrix.positions(i);
    const Fate rest = chosen[i] ? Fate::train : is_strong ? Fate::fold_in : Fate::dropped;
    std::fill_n(&fates[row.begin], row.size(), rest);
    if (chosen[i] == is_strong) continue;

    if (options.protocol == Protocol::time || options.protocol == Protocol::folds) {
      const HoldoutRule rule = HoldoutRule::fold(options.seed, fold, options.folds);
      for (Count at = row.begin; at < row.end; ++at) {
        if (options.protocol == Protocol::time
                ? matrix.times[at] >= options.cutoff
                : rule.draws(matrix.rows.begin + i, matrix.columns[at]))
          fates[at] = Fate::test;
      }
      continue;
    }
    order.clear();
    for (Count at = row.begin; at < row.end; ++at) {
      order.emplace_back(options.protocol == Protocol::latest ? -matrix.times[at] : 0,
                         hash_fraction(options.seed, matrix.rows.begin + i, matrix.columns[at]),
                         at);
    }
    if (options.protocol == Protocol::random) {
      std::erase_if(order, [&](const auto& rating) { return std::get<1>(rating) >= options.test; });
    } else {
      // Each user keeps a rating to be fitted to.
      const double count = options.test < 1
                               ? std::round(options.test * static_cast<double>(row.size()))
                               : options.test;
      std::ranges::sort(order);
      order.resize(std::min(row.size() - 1, static_cast<Count>(count)));
    }
    for (const auto& rating : order) fates[std::get<2>(rating)] = Fate::test;
  }
  return fates;
}

}  // namespace rankfold
