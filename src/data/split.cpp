#include "data/split.hpp"

#include <cmath>

#include "comm/router.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/units.hpp"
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
  if (protocol == Protocol::one_per_user && reader.is_given(option::test))
    refuse("{} does not apply to {}", option::test, option::protocol("one-per-user"));
  if (test == 0 || (test >= 1 && (protocol == Protocol::random || test != std::floor(test)))) {
    refuse("{} must be a share between 0 and 1, such as 0.2{}", option::test,
           protocol == Protocol::random ? "" : ", or a whole number of ratings per user");
  }
}

void note_times(const Communicator& comm, const Ratings& ratings, const RatingBatch& batch,
                std::span<double> times) {
  struct Timed {
    RowNumber user;
    RowNumber item;
    double time;
  };
  const RatingMatrix& matrix = ratings.by_user;
  const auto users = ratings.ids.users.find(comm, batch.ids.users);
  const auto items = ratings.ids.items.find(comm, batch.ids.items);
  std::vector<Timed> timed;
  for (std::size_t i = 0; i < batch.entries.size(); ++i) {
    const RowNumber user = users[batch.entries[i].row];
    if (user != no_row) timed.push_back({user, items[batch.entries[i].column], batch.times[i]});
  }
  const Router router(comm, timed.size(),
                      [&](std::size_t i) { return ratings.ids.users.rows().owner(timed[i].user); });
  for (const Timed& rating : router.send([&](std::size_t i) { return timed[i]; })) {
    const Range row = matrix.positions(rating.user - matrix.rows.begin);
    const auto columns = matrix.columns_at(row);
    const auto found = std::ranges::lower_bound(columns, rating.item);
    if (found == columns.end() || *found != rating.item) continue;
    double& time = times[row.begin + (found - columns.begin())];
    time = std::max(time, rating.time);
  }
}

std::vector<Fate> decide_fates(const Communicator& comm, const Ratings& ratings,
                               const SplitOptions& options, std::span<const double> times,
                               const std::string& name) {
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

    order.clear();
    for (Count at = row.begin; at < row.end; ++at) {
      order.emplace_back(times.empty() ? 0 : -times[at],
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

void for_each_batch(const Communicator& comm, const Ratings& ratings, std::span<const Fate> fates,
                    Fate fate, const BatchVisitor& visit) {
  const RatingMatrix& matrix = ratings.by_user;
  RatingBatch batch;
  std::vector<RowNumber> columns;
  std::size_t user = 0;
  in_rounds(comm, matrix.size(), 4 * round_length(comm), [&](Range chunk) {
    batch.ids.users.clear();
    batch.entries.clear();
    columns.clear();
    for (Count at = chunk.begin; at < chunk.end; ++at) {
      if (fates[at] != fate) continue;
      if (columns.empty() || at >= matrix.positions(user).end) {
        while (at >= matrix.positions(user).end) ++user;
        batch.ids.users.push_back(ratings.ids.users.own_ids()[user]);
      }
      batch.entries.push_back(
          {.row = static_cast<RowNumber>(batch.ids.users.size() - 1), .value = matrix.values[at]});
      columns.push_back(matrix.columns[at]);
    }
    const Renumbering items(columns);
    for (std::size_t i = 0; i < columns.size(); ++i) batch.entries[i].column = items.index[i];
    batch.ids.items = ratings.ids.items.ids_of(comm, items.distinct);
    visit(batch);
  });
}

}  // namespace rankfold
